"""The tasks of one arena's matches."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.errors import BadInput
from selfplay_league.core.faults import blamed
from selfplay_league.core.names import unknown
from selfplay_league.games.adapter import Wants
from selfplay_league.nmmo.curricula.curriculum import NmmoCurriculum
from selfplay_league.nmmo.curricula.dealing import deal_by_group, deal_by_weight
from selfplay_league.nmmo.curricula.tasks import Task
from selfplay_league.nmmo.curricula.varying import varied
from selfplay_league.nmmo.game.specs import Source


class Deal(NamedTuple):
    """By seat. Empty in a minigame."""

    tasks: Sequence[Task] = ()
    specs: Sequence[Any] = ()
    counts: NDArray[np.float64] = np.ones(0)  # how much each seat's progress counts


class Dealer:
    def __init__(
        self, curriculum: NmmoCurriculum, game: str, wants: Wants, width: int, task_seed: int | None
    ) -> None:
        syllabus = curriculum.syllabus
        self._tasks = curriculum.held_out(game)
        self._weights = None
        if wants.task:
            self._tasks = [_named(wants.task, (*self._tasks, *syllabus.tasks))]
        elif wants.mode == "training":
            self._tasks = syllabus.tasks
            self._weights = wants.task_weights or [task.weight for task in syllabus.tasks]
        source = Source(syllabus.source if any(task.custom for task in self._tasks) else None)
        listed = self._tasks
        if task_seed is not None and not (wants.task or self._weights):
            self._tasks = varied(listed, syllabus.tasks, task_seed)
        # A stored vector cannot be made anew, so a varied task keeps its original's.
        embedded = listed if curriculum.vectors else self._tasks
        vectors = curriculum.vectors_of(embedded, width, held_out=not self._weights)
        self._specs = []
        for task, vector in zip(self._tasks, vectors, strict=True):
            with blamed(task.name):
                self._specs.append(source.spec(task, vector))

    def deal(self, seats: int, seed: int) -> Deal:
        rng = np.random.default_rng([seed, 1])  # not the stream that nmmo draws from
        if self._weights:
            dealt = deal_by_weight(self._weights, seats, rng)
            counts = np.ones(seats)
        else:
            dealt, counts = deal_by_group(self._tasks, seats, rng)
        return Deal(
            tasks=[self._tasks[number] for number in dealt],
            specs=[self._specs[number] for number in dealt],
            counts=counts,
        )


def _named(name: str, tasks: Sequence[Task]) -> Task:
    """By its whole name, or by a part that no other has."""
    by_name = {task.name: task for task in reversed(tasks)}
    if name in by_name:
        return by_name[name]
    found = [each for each in by_name if name.lower() in each.lower()]
    if not found:
        raise BadInput(unknown("task", name, by_name))
    if len(found) > 1:
        raise BadInput(f"{len(found)} tasks match {name!r}, such as {' and '.join(found[-2:])}")
    return by_name[found[0]]
