"""What Meta MMO's team wrapper adds to an observation, and what it says for a seat."""

import numpy as np
from numpy.typing import NDArray

from selfplay_league.nmmo.agent_zoo.views import TEAM_TASK_PREFIX
from selfplay_league.nmmo.briefing import ENEMY, TEAMMATE, TO_DESTROY, TO_PROTECT
from selfplay_league.nmmo.columns import ENTITY, MASKS
from selfplay_league.policies.confined.arrays import Arrays

# `Tile` has row, column, material and fog, and then these.
_FROM_CENTRE = 4
_OCCUPANT = 5
_RALLY = 6


def add_team_view(parts: Arrays, briefings: Arrays) -> None:
    """Write into `parts`, which have the view's shapes."""
    task = parts["Task"]
    task[:, TEAM_TASK_PREFIX:] = task[:, :-TEAM_TASK_PREFIX].copy()
    task[:, 0] = briefings["TeamReward"]
    task[:, 1:TEAM_TASK_PREFIX] = briefings["Systems"]

    entities = parts["Entity"]
    is_teammate = _by_entity(entities, briefings["Team"]) > 0
    targets = _by_entity(entities, briefings["Targets"])
    # The original means to keep each NPC's own type, but marks it as an enemy like any stranger.
    kinds = np.where(targets, targets, np.where(is_teammate, TEAMMATE, ENEMY))
    entities[..., ENTITY["npc_type"]] = np.where(entities[..., ENTITY["id"]], kinds, 0)

    attackable = parts[f"{MASKS}.Attack.Target"]
    attackable[:, :-1][is_teammate] = 0
    attackable[:, -1] |= ~attackable.any(axis=1)

    _mark_centre(parts["Tile"], briefings)
    _mark_occupants(parts["Tile"], entities)


def messages(parts: Arrays, briefings: Arrays) -> NDArray[np.int64]:
    """The token that each seat sends, in place of the one that its network chooses.

    It is the sum of health in thirds from 1 to 3, 4 times the crowd of NPCs, 16 times the crowd of
    other teams' players, and 32 if the seat's goal is in sight. A muted seat repeats its last.
    """
    entities = parts["Entity"]
    ids = entities[..., ENTITY["id"]]
    is_self = ids == parts["AgentId"][:, None]
    own = entities[np.arange(len(ids)), is_self.argmax(axis=1)]
    health = own[:, ENTITY["health"]]
    is_opponent = (ids > 0) & (_by_entity(entities, briefings["Team"]) == 0)
    sees_target = (parts["Tile"][..., _OCCUPANT] == TO_DESTROY).any(axis=1)
    sees_goal = sees_target | (briefings["Centre"] > 0)
    tokens = health // 34 + 1 + 4 * _crowd(ids < 0) + 16 * _crowd(is_opponent) + 32 * sees_goal
    last_tokens = np.maximum(own[:, ENTITY["message"]] - 1, 0)  # messages count from 1
    return np.asarray(np.where(briefings["Muted"], last_tokens, tokens), np.int64)


def _crowd(present: NDArray[np.bool_]) -> NDArray[np.int64]:
    """0 for none, 1 for up to four, 2 for up to eight, and 3 for more."""
    return np.asarray(np.digitize(present.sum(axis=1), [1, 5, 9]), np.int64)


def _by_entity(entities: NDArray[np.int16], by_id: NDArray[np.int16]) -> NDArray[np.int16]:
    """`[rows, entities]`. NPCs have negative ids, and with empty rows they take the 0 at id 0."""
    ids = entities[..., ENTITY["id"]].clip(min=0)
    return np.take_along_axis(by_id, ids.astype(np.intp), axis=1)


def _mark_centre(tiles: NDArray[np.int16], briefings: Arrays) -> None:
    size = briefings["MapSize"][:, None]
    places = tiles[..., :2]
    from_edge = np.minimum(places.min(axis=2), size - 1 - places.max(axis=2))
    tiles[..., _FROM_CENTRE] = np.maximum(size // 2 - 1 - from_edge, 0)
    is_centre = (places == size[..., None] // 2).all(axis=2)
    tiles[..., _RALLY] = is_centre * briefings["Centre"][:, None]


def _mark_occupants(tiles: NDArray[np.int16], entities: NDArray[np.int16]) -> None:
    side = round(tiles.shape[1] ** 0.5)
    offsets = entities[..., [ENTITY["row"], ENTITY["col"]]] - tiles[:, :1, :2]
    places = offsets[..., 0] * side + offsets[..., 1]
    # Of several on one tile, the last in this order shows.
    for kind in (TEAMMATE, ENEMY, TO_DESTROY, TO_PROTECT):
        is_of_kind = entities[..., ENTITY["npc_type"]] == kind
        rows, _ = np.nonzero(is_of_kind)
        tiles[rows, places[is_of_kind], _OCCUPANT] = kind
