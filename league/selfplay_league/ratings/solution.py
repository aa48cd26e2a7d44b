"""What the leaderboard and the analysis both start from, worked out once."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from selfplay_league.ratings.arrays import Bools
from selfplay_league.ratings.comparisons import Comparisons
from selfplay_league.ratings.inverses import choose_solver
from selfplay_league.ratings.likelihood import maximise
from selfplay_league.ratings.meetings import find_meetings
from selfplay_league.ratings.priors import choose_priors
from selfplay_league.ratings.runoff import Runoff, run_off


class Solution:
    """The fitted values of either measure, without their errors."""

    def __init__(self, comparisons: Comparisons, ranked: Iterable[int] | None) -> None:
        """There must be at least one comparison. By default all are `ranked`."""
        self.comparisons = comparisons
        count = comparisons.count
        self.played: Bools = comparisons.members.T @ comparisons.by_composition(count, count) > 0
        self.contending = self.played_among(ranked)
        self.priors = choose_priors(comparisons)
        self.solver = choose_solver(comparisons, self.contending)
        self.strengths = maximise(comparisons, self.priors, self.solver)  # [parameters], log-odds

    def played_among(self, ids: Iterable[int] | None) -> Bools:
        """`[snapshots]`: those of `ids`, or of all, that have met anyone."""
        if ids is None:
            return self.played
        return self.played & np.isin(self.comparisons.sides.snapshots, list(ids))

    @cached_property
    def runoff(self) -> Runoff:
        return run_off(find_meetings(self.comparisons), self.priors, self.solver, self.contending)
