"""Snapshots side by side, by category and task, a page of them at a time."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from selfplay_league.core.task_results import Attainment, TaskScores
from selfplay_league.wire.finals import Final
from selfplay_league.wire.tasks import SnapshotTasks

_PAGE = 10
_PALEST = 5  # of the payoff table's shades, of which these pages use the blue half
_DARKEST = 10


class Scored(NamedTuple):
    snapshot: int
    name: str
    scores: TaskScores


class Line(NamedTuple):
    """A category or a task."""

    name: str
    cells: list[Attainment | None]  # for each snapshot, unless it was never dealt that


class Category(NamedTuple):
    whole: Line
    tasks: list[Line]


class TaskSheet(NamedTuple):
    scored: Sequence[Scored]
    categories: list[Category]
    page: int
    pages: int

    @staticmethod
    def shade(cell: Attainment) -> int:
        """By the square root, since most progress is small."""
        return _PALEST + round((_DARKEST - _PALEST) * math.sqrt(min(max(cell.progress, 0), 1)))


def of_snapshots(scores: Sequence[SnapshotTasks], page: int) -> TaskSheet:
    return _sheet([Scored(each.snapshot, each.name, each) for each in scores], page, names={})


def of_final(final: Final, page: int) -> TaskSheet:
    rows = [*final.items, *final.baselines]
    scored = [Scored(row.snapshot, row.name, row.task_scores) for row in rows if row.task_scores]
    return _sheet(scored, page, final.task_names)


def _sheet(everyone: Sequence[Scored], page: int, names: Mapping[str, str]) -> TaskSheet:
    """`names` are for tasks that go by labels."""
    pages = max(1, math.ceil(len(everyone) / _PAGE))
    page = min(page, pages)
    scored = everyone[(page - 1) * _PAGE : page * _PAGE]
    group_of = {task: own.group for each in scored for task, own in each.scores.tasks.items()}
    lines = defaultdict(list)
    for task, group in group_of.items():
        cells: list[Attainment | None] = [each.scores.tasks.get(task) for each in scored]
        lines[group].append(Line(names.get(task, task), cells))
    categories = [
        Category(
            whole=Line(group, [each.scores.groups.get(group) for each in scored]),
            tasks=sorted(lines[group], key=lambda line: line.name),
        )
        for group in sorted(lines)
    ]
    return TaskSheet(scored, categories, page, pages)
