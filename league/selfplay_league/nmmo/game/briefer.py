"""Writing the seats' briefings into one copy's arrays `[seats, ...]`."""

from typing import Any

import numpy as np

from selfplay_league.core.spec import GameSpec, Leaf
from selfplay_league.core.turns import Observation
from selfplay_league.nmmo import briefing

_CENTRE_TASKS = ("SeizeCenter", "ProgressTowardCenter")


def with_briefing(spec: GameSpec) -> GameSpec:
    """The description by which an arena's arrays are made, when they are to hold the briefing."""
    role = spec.role()
    leaves = role.leaves | _leaves(spec.seats)
    return spec.model_copy(update={"roles": (role.model_copy(update={"leaves": leaves}),)})


def write_briefing(env: Any, leaves: Observation) -> None:
    if env.realm.tick == 0:
        _write_tasks(env, leaves)
    centre = env.realm.map.center_coord
    holder, _ = env.realm.map.seize_status.get(centre, (None, None))
    leaves["Centre"][:] = 0
    for id, player in env.realm.players.items():
        # Healing short of full makes health a float. So is a token made of it, which nmmo drops.
        leaves["Muted"][id - 1] = isinstance(player.health.val, float)
        task = env.agent_task_map[id][0]
        distance = max(abs(player.pos[0] - centre[0]), abs(player.pos[1] - centre[1]))
        in_sight = distance <= env.config.PLAYER_VISION_RADIUS
        if in_sight and any(name in task.name for name in _CENTRE_TASKS):
            leaves["Centre"][id - 1] = _held(holder, task.assignee)


def _write_tasks(env: Any, leaves: Observation) -> None:
    leaves["Systems"][:] = env.config.system_states
    leaves["MapSize"][:] = env.config.MAP_SIZE
    leaves["Team"][:] = 0
    leaves["Targets"][:] = 0
    for id, (task, *_) in env.agent_task_map.items():
        seat = id - 1
        leaves["TeamReward"][seat] = task.reward_to == "team"
        leaves["Team"][seat, list(task.assignee)] = True
        to_destroy = task.kwargs.get("target_destroy", task.kwargs.get("target", ()))
        to_protect = task.kwargs.get("target_protect", ())
        ids = np.arange(leaves["Targets"].shape[1])
        leaves["Targets"][seat, np.isin(ids, to_destroy)] = briefing.TO_DESTROY
        leaves["Targets"][seat, np.isin(ids, to_protect)] = briefing.TO_PROTECT


def _held(holder: int | None, team: tuple[int, ...]) -> int:
    if holder is None:
        return briefing.UNSEIZED
    return briefing.SEIZED_BY_US if holder in team else briefing.SEIZED_BY_OTHERS


def _leaves(seats: int) -> dict[str, Leaf]:
    shapes = {
        "TeamReward": (),  # whether the seat's task pays its whole team
        "Systems": (len(briefing.SYSTEMS),),  # which are on in this match
        "MapSize": (),
        "Centre": (),
        "Team": (seats + 1,),  # by agent id: whether it shares the seat's task
        "Targets": (seats + 1,),  # by agent id: TO_DESTROY, TO_PROTECT or 0
        "Muted": (),  # whether nmmo would drop the wrapper's message
    }
    return {name: Leaf(shape=shapes[name], dtype="int16", kind="real") for name in briefing.LEAVES}
