"""Which of a finished run's snapshots are rated, and what it cost to reach each."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from selfplay_league.client import Client
from selfplay_league.core.errors import BadInput
from selfplay_league.core.names import DEFAULT_LEARNER
from selfplay_league.studies.file import Run, Study
from selfplay_league.wire.leagues import Metric, Snapshot


class Cost(NamedTuple):
    """Of all of a run's learners together."""

    steps: int
    seconds: float


class Milestone(NamedTuple):
    run: Run
    point: int  # from 1
    snapshot: Snapshot  # in the run's own league
    cost: Cost


@dataclass
class Spending:
    """One learner's totals, from 0 and then at each of its metrics."""

    steps: list[int] = field(default_factory=lambda: [0])
    seconds: list[float] = field(default_factory=lambda: [0.0])
    jobs: set[int] = field(default_factory=set)


RunSpending = dict[tuple[str, str], Spending]  # by learner and role


def spending(metrics: Iterable[Metric]) -> RunSpending:
    """A second on each of four replicas counts as four."""
    found: RunSpending = defaultdict(Spending)
    for metric in metrics:
        totals = found[metric.player, metric.role]
        totals.jobs.add(metric.job)
        if steps := metric.steps - totals.steps[-1]:
            seconds = steps / metric.values["steps_per_second"] * metric.values.get("replicas", 1)
            totals.steps.append(metric.steps)
            totals.seconds.append(totals.seconds[-1] + seconds)
    return found


def cost_until(spent: RunSpending, share: float) -> Cost:
    """What a run had cost when each of its learners had done this share of its steps."""
    steps = 0.0
    seconds = 0.0
    for own in spent.values():
        steps += share * own.steps[-1]
        seconds += float(np.interp(share * own.steps[-1], own.steps, own.seconds))
    return Cost(round(steps), seconds)


def milestones(
    client: Client, study: Study, role: str, spent: dict[str, RunSpending]
) -> list[Milestone]:
    """`spent` is by run. All of a variant's runs have as many points, so that they line up."""
    found = []
    for variant in study.variants:
        runs = [run for run in study.runs if run.variant == variant]
        lineages = {run.name: _lineages(client, run, role) for run in runs}
        points = min(study.points, *(len(own) for each in lineages.values() for own in each))
        for run in runs:
            chosen = _choose(client, run, lineages[run.name], points)
            for point, snapshot in enumerate(chosen, 1):
                share = (snapshot.steps or 0) / spent[run.name][snapshot.player, role].steps[-1]
                found.append(Milestone(run, point, snapshot, cost_until(spent[run.name], share)))
    return found


def _lineages(client: Client, run: Run, role: str) -> list[list[Snapshot]]:
    """The snapshots of `main`, or else those of each learner, oldest first."""
    by_learner = defaultdict(list)
    for each in client.snapshots(run.league.name):
        is_learned = each.player in run.league.learner_roles and each.steps
        if is_learned and each.role == role and each.state in ("active", "retired"):
            by_learner[each.player].append(each)
    if not by_learner:
        raise BadInput(f"{run.league.name} has no snapshot of a learner in the role {role}")
    names = [DEFAULT_LEARNER] if DEFAULT_LEARNER in by_learner else list(by_learner)
    return [sorted(by_learner[name], key=lambda each: each.id) for name in names]


def _choose(
    client: Client, run: Run, lineages: list[list[Snapshot]], points: int
) -> list[Snapshot]:
    """The run's own matches choose among its learners, so no luck in the pool is selected for."""
    spaced = [evenly_spaced(own, points) for own in lineages]
    if len(spaced) == 1:
        return spaced[0]
    board = client.leaderboard(run.league.name, lineages[0][0].role, retired=True)
    rank = {row.snapshot: row.rank for row in board}
    return [
        min(rivals, key=lambda each: rank.get(each.id, math.inf))
        for rivals in zip(*spaced, strict=True)
    ]


def evenly_spaced(snapshots: list[Snapshot], count: int) -> list[Snapshot]:
    """So many different ones, ending with the last."""
    return [snapshots[point * len(snapshots) // count - 1] for point in range(1, count + 1)]
