"""The spaces of the pipeline that a policy was trained in, which a league's may differ from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfplay_league.nmmo.briefing import SYSTEMS
from selfplay_league.nmmo.columns import MASKS, table_of
from selfplay_league.policies.confined.arrays import Arrays
from selfplay_league.policies.confined.child.requests import Request, Role

TEAM_TASK_PREFIX = 1 + len(SYSTEMS)  # whether the team is paid, and which systems are on

_BASELINES_TASK_WIDTH = 2048
_META_MMO_TASK_WIDTH = 16

# The leaves and the arguments of actions that each system adds, at nmmo 2.1's own sizes.
_SYSTEM_LEAVES = {
    "ITEM": {"Inventory": (12, 16)},
    "EXCHANGE": {"Market": (384, 16)},
    "COMMUNICATION": {"Communication": (32, 4)},
}
_SYSTEM_LABELS = {
    "COMBAT": "Attack.Style Attack.Target",
    "ITEM": "Destroy.InventoryItem Give.InventoryItem Give.Target Use.InventoryItem",
    "EXCHANGE": "Buy.MarketItem GiveGold.Price GiveGold.Target Sell.InventoryItem Sell.Price",
    "COMMUNICATION": "Comm.Token",
}
_OPTIONS = {"Direction": 5, "Style": 3, "Price": 99, "Token": 127}

_BASELINES_SYSTEMS = tuple(system for system in SYSTEMS if system != "COMMUNICATION")
_MINIGAME_SYSTEMS = ("TERRAIN", "RESOURCE", "COMBAT", "NPC", "COMMUNICATION")


@dataclass(frozen=True)
class View:
    """Leaves and choices are in the order of their names, as in pufferlib's flat observation."""

    systems: tuple[str, ...]
    of_teams: bool  # whether it is that of Meta MMO's team wrapper
    task_width: int  # of the task's own vector
    shapes: dict[str, tuple[int, ...]]
    choices: dict[str, int]  # by label

    @property
    def parts(self) -> dict[str, tuple[int, ...]]:
        """The shape of everything in the observation, by a path like `ActionTargets.Move`."""
        masks = {f"{MASKS}.{label}": (options,) for label, options in self.choices.items()}
        return masks | self.shapes


def possible_views(game: Role) -> list[View]:
    """The baselines' and Meta MMO's two, and then the same with the league's width of task."""
    usual = [
        _view(game, _BASELINES_SYSTEMS, False, _BASELINES_TASK_WIDTH),
        _view(game, _MINIGAME_SYSTEMS, True, _META_MMO_TASK_WIDTH),
        _view(game, SYSTEMS, True, _META_MMO_TASK_WIDTH),
    ]
    [width] = game.shapes["Task"]
    others = [view for view in usual if view.task_width != width]
    return usual + [_view(game, view.systems, view.of_teams, width) for view in others]


def _view(game: Role, systems: tuple[str, ...], of_teams: bool, task_width: int) -> View:
    tiles, _ = game.shapes["Tile"]
    shapes = {
        "AgentId": (),
        "CurrentTick": (),
        "Entity": game.shapes["Entity"],
        "Task": (TEAM_TASK_PREFIX + task_width if of_teams else task_width,),
        "Tile": (tiles, 7 if of_teams else 3),
    }
    labels = ["Move.Direction"]
    for system in systems:
        shapes |= _SYSTEM_LEAVES.get(system, {})
        labels += _SYSTEM_LABELS.get(system, "").split()
    choices = {}
    for label in sorted(labels):
        table = table_of(label)
        choices[label] = shapes[table][0] + 1 if table else _OPTIONS[label.partition(".")[2]]
    return View(systems, of_teams, task_width, dict(sorted(shapes.items())), choices)


def shown(view: View, game: Role, request: Request) -> Arrays:
    """The view's parts, `[rows, ...]`. Tables are cut or padded with zeros.

    What the game lacks is as nmmo shows a system that is off for one match: tables are empty, no
    row can be chosen, and every amount can.
    """
    rows = len(request.seats)
    game_masks = np.split(request.legal, np.cumsum(game.choices)[:-1], axis=1)
    by_label = dict(zip(game.labels, game_masks, strict=True))
    parts = {}
    for label, options in view.choices.items():
        mask = by_label.get(label)
        if table := table_of(label):
            fitted = np.zeros((rows, options), np.int8)
            if mask is not None:
                listed = game.shapes[table][0]
                fitted[:, :-1] = _fitted(mask[:, :listed], (options - 1,))
                fitted[:, -1] = mask[:, listed:].any(axis=1)
            fitted[:, -1] |= ~fitted.any(axis=1)
        elif mask is None:
            fitted = np.ones((rows, options), np.int8)
        else:
            fitted = _fitted(mask.astype(np.int8), (options,))
        parts[f"{MASKS}.{label}"] = fitted
    for name, shape in view.shapes.items():
        empty = np.zeros((rows, *shape), np.int16)
        parts[name] = _fitted(request.observation.get(name, empty), shape)
    return parts


def game_actions(view: View, game: Role, actions: NDArray[np.float64]) -> NDArray[np.float64]:
    """From a column for each of the view's choices to one for each of the game's."""
    chosen = dict(zip(view.choices, actions.T, strict=True))
    columns = []
    for label, options in zip(game.labels, game.choices, strict=True):
        last = options - 1  # for a target or an item, it is to do nothing
        if label not in chosen:
            columns.append(np.full(len(actions), last if table_of(label) else 0))
            continue
        own_last = view.choices[label] - 1
        column = chosen[label]
        # An option that the view lacks too stays as it is, and forfeits.
        takes_last = (last < column) & (column <= own_last)
        if table_of(label):
            takes_last |= column == own_last
        columns.append(np.where(takes_last, last, column))
    return np.stack(columns, axis=1).astype(np.float64)


def _fitted(array: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    fitted = np.zeros((len(array), *shape), array.dtype)
    common = tuple(map(slice, map(min, array.shape, fitted.shape)))
    fitted[common] = array[common]
    return fitted
