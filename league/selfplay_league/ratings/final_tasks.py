"""A final's results by task, in which each of a contender's rivals has the same weight."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from selfplay_league.core.finals import FinalRound, Pair
from selfplay_league.core.task_results import TaskReport, TaskScores, mean_task_scores
from selfplay_league.ratings.arrays import Floats
from selfplay_league.ratings.entries import NONE, Entries
from selfplay_league.ratings.task_errors import TaskErrors, task_errors


class FinalTasks(NamedTuple):
    scores: list[TaskScores]  # by contender
    errors: TaskErrors

    @property
    def weighted(self) -> Floats:
        return np.array([each.weighted_score for each in self.scores])


def final_tasks(
    rounds: Sequence[FinalRound], contenders: Sequence[int], entrants: int
) -> FinalTasks | None:
    """The entrants are the first contenders. None unless every round has its results by task."""
    if not all(round.tasks for round in rounds):
        return None
    rounds = sorted(rounds, key=lambda round: round.number)
    # An entrant's rounds with a baseline do not count for it, unless it has met nobody else.
    baselines = set(contenders[entrants:]) if entrants > 1 else set()
    counted = [baselines.intersection(round.pair) or set(round.pair) for round in rounds]

    reports = {id: defaultdict[Pair, list[TaskReport]](list) for id in contenders}
    for round, ids in zip(rounds, counted, strict=True):
        for id in ids:
            reports[id][round.pair].append(round.tasks[id])
    scores = [
        mean_task_scores([TaskReport.total(own) for own in reports[id].values()])
        for id in contenders
    ]

    entries = Entries.from_rows(
        (number, number, match.lineup[seat], match.scores[seat], seat, NONE)
        for number, round in enumerate(rounds)
        for match in round.matches
        for seat in match.rated
        if match.lineup[seat] in counted[number]
    )
    played = Counter(round.pair for round in rounds)
    weights = np.array([1 / played[round.pair] for round in rounds])
    return FinalTasks(scores, task_errors(entries, contenders, weights))
