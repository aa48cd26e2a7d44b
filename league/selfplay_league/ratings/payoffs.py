"""How each snapshot has done against each other one."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from selfplay_league.core.leaderboard import Measure
from selfplay_league.ratings.arrays import Floats, Ints, numbered, quantised, sums
from selfplay_league.ratings.comparisons import Comparisons, compare
from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.likelihood import maximise, win_chance
from selfplay_league.ratings.margin_table import MarginTable, margin_table
from selfplay_league.ratings.priors import choose_priors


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


def payoff_table(entries: Entries, ranked: Iterable[int] | None, measure: Measure) -> Payoffs:
    """For those of the `ranked` (by default all) that have met anyone, in order of id."""
    comparisons = compare(entries)
    ids = comparisons.sides.snapshots
    count = comparisons.count
    points = comparisons.points
    if not len(count):
        none = np.zeros((0, 0))
        return Payoffs(ids[:0], none, none, none, none, np.zeros(0))

    priors = choose_priors(comparisons)
    strengths = maximise(comparisons, priors)
    expected = count * win_chance(comparisons.gaps(strengths))
    shown = comparisons.members.T @ comparisons.by_composition(count, count) > 0
    if ranked is not None:
        shown &= np.isin(ids, list(ranked))
    rows = np.flatnonzero(shown)
    counts = comparisons.snapshot_table(rows, count, count)
    pair_rounds = _rounds(comparisons)
    rounds = comparisons.snapshot_table(rows, pair_rounds, pair_rounds)
    margins = None
    if measure == "score":
        margins = margin_table(comparisons, priors, shown, counts, rounds)
    return Payoffs(
        snapshots=ids[rows],
        counts=counts,
        points=comparisons.snapshot_table(rows, points, count - points),
        rounds=rounds,
        expected=comparisons.snapshot_table(rows, expected, count - expected),
        strengths=priors.centred(strengths)[rows],
        margins=margins,
    )


def _rounds(comparisons: Comparisons) -> Floats:
    """`[pairs]`. A round counts once for two snapshots, whichever seats they take in it."""
    first, second = comparisons.representatives()
    size = len(comparisons.representative)
    matchups, matchup = numbered(np.minimum(first, second) * size + np.maximum(first, second))
    meeting = numbered(comparisons.round * len(matchups) + matchup[comparisons.pair])[1]
    return sums(comparisons.pair, quantised(1 / np.bincount(meeting))[meeting], len(first))
