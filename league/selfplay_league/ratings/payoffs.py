"""How each snapshot has done against each other one."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from selfplay_league.core.leaderboard import Measure
from selfplay_league.ratings.arrays import Bools, Floats, Ints, numbered, quantised, sums
from selfplay_league.ratings.comparisons import Comparisons
from selfplay_league.ratings.likelihood import win_chance
from selfplay_league.ratings.margin_table import MarginTable, margin_table
from selfplay_league.ratings.solution import Solution


@dataclass(frozen=True, eq=False)
class Payoffs:
    """Tables are `[snapshots, snapshots]`, for the row against the column."""

    snapshots: Ints
    counts: Floats
    """Comparisons. A team's counts for each member against each rival."""
    points: Floats
    """Wins, and half of the ties."""
    rounds: Floats
    """How many rounds those comparisons came from."""
    expected: Floats
    """The points that ratings and seats would predict."""
    strengths: Floats
    """`[snapshots]`: the ratings in log-odds."""
    margins: MarginTable | None = None
    """Only where the measure is `score`."""

    @property
    def win_rates(self) -> Floats:
        """NaN for a pair that has not met."""
        return self.points / np.where(self.counts > 0, self.counts, np.nan)

    @property
    def log_odds(self) -> Floats:
        """Antisymmetric. A clean sweep gains one draw, and the ratings stand in for no match."""
        swept = (self.points == 0) | (self.points == self.counts)
        logs = np.log(self.points + swept / 2)
        return np.where(self.counts > 0, logs - logs.T, self.strengths[:, None] - self.strengths)

    def only(self, rows: Ints) -> "Payoffs":
        cells = np.ix_(rows, rows)
        return Payoffs(
            snapshots=self.snapshots[rows],
            counts=self.counts[cells],
            points=self.points[cells],
            rounds=self.rounds[cells],
            expected=self.expected[cells],
            strengths=self.strengths[rows],
            margins=self.margins.only(rows) if self.margins else None,
        )


def payoff_table(
    solution: Solution | None, ranked: Iterable[int] | None, measure: Measure
) -> Payoffs:
    """For those of the `ranked` (by default all) that have met anyone, in order of id."""
    if solution is None:
        none = np.zeros((0, 0))
        return Payoffs(np.zeros(0, np.int64), none, none, none, none, np.zeros(0))

    comparisons = solution.comparisons
    ids = comparisons.sides.snapshots
    count = comparisons.count
    points = comparisons.points
    expected = count * win_chance(comparisons.gaps(solution.strengths))
    shown = solution.played_among(ranked)
    rows = np.flatnonzero(shown)
    counts = comparisons.snapshot_table(rows, count, count)
    pair_rounds = _rounds(comparisons, shown)
    rounds = comparisons.snapshot_table(rows, pair_rounds, pair_rounds)
    margins = None
    if measure == "score":
        margins = margin_table(solution, rows, counts, rounds)
    return Payoffs(
        snapshots=ids[rows],
        counts=counts,
        points=comparisons.snapshot_table(rows, points, count - points),
        rounds=rounds,
        expected=comparisons.snapshot_table(rows, expected, count - expected),
        strengths=solution.priors.centred(solution.strengths)[rows],
        margins=margins,
    )


def _rounds(comparisons: Comparisons, shown: Bools) -> Floats:
    """`[pairs]`. A round counts once for two snapshots, whichever seats they take in it.

    Pairs that the table of the `shown` does not need are left at 0.
    """
    needed = np.zeros(len(shown), bool)
    needed[comparisons.representative[comparisons.members @ shown > 0]] = True
    first, second = comparisons.representatives()
    kept = np.flatnonzero((needed[first] & needed[second])[comparisons.pair])
    pair = comparisons.pair[kept]
    lower = np.minimum(first, second)[pair]
    higher = np.maximum(first, second)[pair]
    matchups, matchup = numbered(lower * len(shown) + higher)
    meeting = numbered(comparisons.round[kept] * len(matchups) + matchup)[1]
    return sums(pair, quantised(1 / np.bincount(meeting))[meeting], len(first))
