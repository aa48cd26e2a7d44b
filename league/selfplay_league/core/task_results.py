"""How seats did at their tasks: one try, the sum of many, and the weighted score of those."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple, Self

from pydantic import Field

from selfplay_league.core.records import Id, Natural, Record


class Try(NamedTuple):
    """One seat's match."""

    task: str
    group: str
    progress: float  # the most that it reached, from 0 to 1
    completed: bool
    rewards: int = 0  # how often the task paid or fined it
    lifespan: int = 0
    events: Mapping[str, int] = {}


class TaskTotals(NamedTuple):
    group: str
    tries: Id
    progress: float
    completed: Natural


class TaskReport(Record):
    """Sums over tries, so that reports add up."""

    tasks: dict[str, TaskTotals] = Field(default={})
    lifespan: Natural = 0
    events: dict[str, Natural] = Field(default={})

    @classmethod
    def of(cls, tries: Iterable[Try]) -> Self:
        return cls.total(
            cls(
                tasks={each.task: TaskTotals(each.group, 1, each.progress, int(each.completed))},
                lifespan=each.lifespan,
                events=dict(each.events),
            )
            for each in tries
        )

    @classmethod
    def total(cls, reports: Iterable["TaskReport"]) -> Self:
        tasks: dict[str, TaskTotals] = {}
        lifespan = 0
        events: Counter[str] = Counter()
        for report in reports:
            lifespan += report.lifespan
            events.update(report.events)
            for name, (group, tries, progress, completed) in report.tasks.items():
                was = tasks.get(name, TaskTotals(group, 0, 0, 0))
                tasks[name] = TaskTotals(
                    group, was.tries + tries, was.progress + progress, was.completed + completed
                )
        return cls(tasks=tasks, lifespan=lifespan, events=dict(events))


class Attainment(Record):
    """Of one task, or the mean over some tasks. Shares run from 0 to 1."""

    tries: int
    progress: float
    completion: float


class TaskAttainment(Attainment):
    group: str = ""


class TaskScores(Attainment):
    weighted_score: float
    """100 times the mean over groups of the mean over tasks of progress."""
    lifespan: float
    """Ticks, by seat."""
    events: dict[str, float]
    """How often each happened to a seat in a match."""
    groups: dict[str, Attainment]
    tasks: dict[str, TaskAttainment]


def task_scores(report: TaskReport, expected: Mapping[str, str] = {}) -> TaskScores:
    """Of a report that has at least one try.

    A task that was never dealt is left out, unless `expected` gives its group: then it counts
    in the weighted score as no progress.
    """
    return _scores(_by_task(report), report, expected)


def mean_task_scores(runs: Sequence[TaskReport]) -> TaskScores:
    """At each task, every run that dealt it has the same weight, however many tries it has."""
    by_task = defaultdict(list)
    for run in runs:
        for name, attained in _by_task(run).items():
            by_task[name].append(attained)
    tasks = {
        name: TaskAttainment(**_mean(own).model_dump(), group=own[0].group)
        for name, own in sorted(by_task.items())
    }
    return _scores(tasks, TaskReport.total(runs), expected={})


def _by_task(report: TaskReport) -> dict[str, TaskAttainment]:
    return {
        name: TaskAttainment(
            tries=tries, progress=progress / tries, completion=completed / tries, group=group
        )
        for name, (group, tries, progress, completed) in sorted(report.tasks.items())
    }


def _scores(
    tasks: dict[str, TaskAttainment], report: TaskReport, expected: Mapping[str, str]
) -> TaskScores:
    members = defaultdict[str, list[Attainment]](list)
    for task in tasks.values():
        members[task.group].append(task)
    groups = {group: _mean(members[group]) for group in sorted(members)}
    for name, group in expected.items():
        if name not in tasks:
            members[group].append(Attainment(tries=0, progress=0, completion=0))
    whole = _mean(list(tasks.values()))
    return TaskScores(
        **whole.model_dump(),
        weighted_score=100 * fmean(_mean(each).progress for each in members.values()),
        lifespan=report.lifespan / whole.tries,
        events={event: count / whole.tries for event, count in sorted(report.events.items())},
        groups=groups,
        tasks=tasks,
    )


def _mean(tasks: Sequence[Attainment]) -> Attainment:
    return Attainment(
        tries=sum(task.tries for task in tasks),
        progress=fmean(task.progress for task in tasks),
        completion=fmean(task.completion for task in tasks),
    )
