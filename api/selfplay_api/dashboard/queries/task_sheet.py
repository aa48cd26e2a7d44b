"""Snapshots side by side, by category and task, a page of them at a time."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from selfplay_api.dashboard.paging import Paging
from selfplay_league.core.task_results import Attainment, TaskScores
from selfplay_league.wire.finals import Final
from selfplay_league.wire.tasks import SnapshotTasks

_SNAPSHOTS_A_PAGE = 10
_PALEST = 5  # of the payoff table's shades, of which these pages use the blue half
_DARKEST = 10


class ScoredSnapshot(NamedTuple):
    snapshot: int
    name: str
    scores: TaskScores


class TaskRow(NamedTuple):
    """A category or a task."""

    name: str
    cells: list[Attainment | None]  # for each snapshot, unless it was never dealt that


class Category(NamedTuple):
    whole: TaskRow
    tasks: list[TaskRow]


class TaskSheet(NamedTuple):
    scored: Sequence[ScoredSnapshot]
    categories: list[Category]
    paging: Paging

    @staticmethod
    def shade(cell: Attainment) -> int:
        """By the square root, since most progress is small."""
        return _PALEST + round((_DARKEST - _PALEST) * math.sqrt(min(max(cell.progress, 0), 1)))


def of_snapshots(scores: Sequence[SnapshotTasks], page: int) -> TaskSheet:
    scored = [ScoredSnapshot(each.snapshot, each.name, each) for each in scores]
    return _sheet(scored, page, names={})


def of_final(final: Final, page: int) -> TaskSheet:
    rows = [*final.items, *final.baselines]
    scored = [
        ScoredSnapshot(row.snapshot, row.name, row.task_scores) for row in rows if row.task_scores
    ]
    return _sheet(scored, page, final.task_names)


def _sheet(everyone: Sequence[ScoredSnapshot], page: int, names: Mapping[str, str]) -> TaskSheet:
    """`names` are for tasks that go by labels."""
    paging = Paging(rows=len(everyone), size=_SNAPSHOTS_A_PAGE, asked=page)
    scored = everyone[paging.shown]
    group_of = {task: own.group for each in scored for task, own in each.scores.tasks.items()}
    rows = defaultdict(list)
    for task, group in group_of.items():
        cells: list[Attainment | None] = [each.scores.tasks.get(task) for each in scored]
        rows[group].append(TaskRow(names.get(task, task), cells))
    categories = [
        Category(
            whole=TaskRow(group, [each.scores.groups.get(group) for each in scored]),
            tasks=sorted(rows[group], key=lambda row: row.name),
        )
        for group in sorted(rows)
    ]
    return TaskSheet(scored, categories, paging)
