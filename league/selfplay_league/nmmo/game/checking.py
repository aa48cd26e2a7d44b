"""Running every task of a curriculum, to find the broken ones before training does."""

import math
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
from nmmo.task.task_spec import make_task_from_spec

from selfplay_league.core.errors import BadInput
from selfplay_league.core.faults import blamed
from selfplay_league.core.spec import Options
from selfplay_league.core.turns import random_actions
from selfplay_league.games.game import open_game
from selfplay_league.nmmo.curricula.curriculum import Syllabus
from selfplay_league.nmmo.game.arena import NmmoArena
from selfplay_league.nmmo.game.specs import Source

_TICKS = 64
_SECONDS = 5


def broken_tasks(
    syllabus: Syllabus, game_name: str = "nmmo:small", options: Options | None = None
) -> dict[str, str]:
    """Why each broken task is, by its name.

    One seat of a random match has all the tasks at once, from its first tick to its death.
    """
    game = open_game(game_name, options)
    source = Source(syllabus.source)
    if not game.adapter.curriculum:
        raise BadInput(f"{game_name} takes no curriculum")
    role = game.spec.role()
    rng = np.random.default_rng(0)
    running: dict[str, Any] = {}
    broken: dict[str, str] = {}

    def attempt(name: str, when: str, act: Callable[[], object]) -> None:
        try:
            with blamed(when, _SECONDS):
                act()
        except BadInput as error:
            broken[name] = str(error)
            running.pop(name, None)

    def build(task: Any) -> None:
        spec = source.spec(task)
        [running[task.name]] = make_task_from_spec(env.possible_agents, [spec])

    def run(name: str) -> None:
        running[name].compute_rewards(env.game_state)
        if not math.isfinite(running[name].progress):
            raise BadInput("its progress is NaN")

    with closing(game.arena(1)) as arena:
        assert isinstance(arena, NmmoArena)
        now = arena.reset([0], [0]).roles[role.name]
        env = arena.worlds[0].env
        for task in (*syllabus.tasks, *syllabus.held_out):
            attempt(task.name, "when it is made", partial(build, task))
        for tick in range(1, _TICKS + 1):
            noise = rng.random((len(role.seats), role.actions.width))
            arena.step({role.name: random_actions(role.actions, now.legal[0], noise)[None]})
            for name in list(running):
                when = f"at tick {tick}"
                if now.terminated[0, 0]:
                    when += ", as its seat dies"
                attempt(name, when, partial(run, name))
            if not now.acting[0, 0]:
                break
    return broken
