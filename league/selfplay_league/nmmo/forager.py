"""A scripted anchor that keeps itself fed and watered, and otherwise makes for the centre."""

from itertools import accumulate
from math import isqrt

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.turns import Choice, Turn, draw
from selfplay_league.nmmo import columns
from selfplay_league.nmmo.columns import ENTITY, TILE, table_of

_FAR = 99  # steps to what cannot be reached
_NEEDS = 70  # of 100; health returns only while both food and water are above 50
_PREFERRED = 1e9  # an option's weight, where the others have 1


class Forager:
    """It sees only what any seat sees. It fights back, and leaves items and the market alone."""

    memory_size = 0

    def __init__(self, centre: int) -> None:
        self._centre = centre

    def act(self, turn: Turn) -> Choice:
        actions = turn.role.actions
        entities = turn.observation["Entity"]
        rows = np.arange(len(entities))
        ids = entities[:, :, ENTITY["id"]]
        own = entities[rows, (ids == turn.observation["AgentId"][:, None]).argmax(axis=1)]
        weights = np.ones(turn.legal.shape)
        ends = accumulate(actions.choices)
        for label, options, end in zip(actions.labels, actions.choices, ends, strict=True):
            choice = weights[:, end - options : end]
            if table_of(label):
                choice[:, -1] = _PREFERRED
            if label == "Attack.Target":
                attacker = (ids == own[:, [ENTITY["attacker_id"]]]) & (ids != 0)
                choice[:, : ids.shape[1]][attacker] = _PREFERRED**2
            if label == "Move.Direction":
                choice[:] = self._moves(turn.observation["Tile"], own)
        return Choice(draw(weights * turn.legal, actions.choices, turn.noise))

    def _moves(self, tiles: NDArray[np.int16], own: NDArray[np.int16]) -> NDArray[np.float64]:
        """`[rows, directions]`: weights that all but settle on a shortest way to the goal."""
        side = isqrt(tiles.shape[1])
        grid = tiles.reshape(len(tiles), side, side, -1)
        materials = grid[..., TILE["material_id"]]
        passable = ~np.isin(materials, columns.IMPASSABLE)
        shore = _least_neighbour(~np.isin(materials, (*columns.WATER, columns.FISH)), True) == 0
        inwards = np.abs(grid[..., :2] - self._centre).sum(axis=-1)
        goals = [
            np.isin(materials, columns.FOOD),
            shore,
            inwards <= _nearest(inwards, passable) + 1,
        ]
        steps = _steps(np.stack(goals), passable)  # [goals, rows, side, side]

        middle = side // 2
        stores = own[:, [ENTITY["food"], ENTITY["water"]]].T
        away = steps[:2, :, middle, middle]
        urgency = np.where((stores <= _NEEDS) & (away < _FAR), 100 - stores, 0)
        goal = np.where(urgency.any(axis=0), urgency.argmax(axis=0), 2)
        ways = steps[goal, np.arange(len(goal))]
        neighbours = [ways[:, middle + down, middle + right] for down, right in columns.MOVES]
        ahead = np.stack(neighbours, axis=1)
        return np.where(ahead == ahead.min(axis=1, keepdims=True), 100.0, 1.0)


def _nearest(distances: NDArray[np.int64], passable: NDArray[np.bool_]) -> NDArray[np.int64]:
    return np.asarray(np.where(passable, distances, 10**4).min(axis=(1, 2), keepdims=True))


def _least_neighbour(grids: NDArray[np.generic], outside: int) -> NDArray[np.int8]:
    padded = np.full((*grids.shape[:-2], *np.add(grids.shape[-2:], 2)), outside, np.int8)
    padded[..., 1:-1, 1:-1] = grids
    above_or_below = np.minimum(padded[..., :-2, 1:-1], padded[..., 2:, 1:-1])
    left_or_right = np.minimum(padded[..., 1:-1, :-2], padded[..., 1:-1, 2:])
    return np.asarray(np.minimum(above_or_below, left_or_right))


def _steps(goals: NDArray[np.bool_], passable: NDArray[np.bool_]) -> NDArray[np.int8]:
    """A breadth-first search from all the goals of all the seats at once."""
    floor = np.where(passable, 0, _FAR).astype(np.int8)
    steps = np.where(goals & passable, 0, _FAR).astype(np.int8)
    for _ in range(goals.shape[-1] + 2):
        steps = np.maximum(np.minimum(steps, _least_neighbour(steps, _FAR) + 1), floor)
    return steps
