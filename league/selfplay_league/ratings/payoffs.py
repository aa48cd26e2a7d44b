"""How each snapshot has done against each other one."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from selfplay_league.ratings.arrays import Floats, Ints, numbered, on_grid, sums
from selfplay_league.ratings.comparisons import Comparisons, compare
from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.likelihood import maximise, win_chance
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
        tables = (self.counts, self.points, self.rounds, self.expected)
        counts, points, rounds, expected = (table[np.ix_(rows, rows)] for table in tables)
        return Payoffs(self.snapshots[rows], counts, points, rounds, expected, self.strengths[rows])


def payoff_table(entries: Entries, ranked: Iterable[int] | None) -> Payoffs:
    """For those of the `ranked` (by default all) that have met anyone, in order of id."""
    comparisons = compare(entries)
    ids, count, points = comparisons.sides.snapshots, comparisons.count, comparisons.points
    if not len(count):
        none = np.zeros((0, 0))
        return Payoffs(ids[:0], none, none, none, none, np.zeros(0))

    priors = choose_priors(comparisons)
    strengths = maximise(comparisons, priors)
    expected = count * win_chance(comparisons.gaps(strengths))
    rounds = _rounds(comparisons)
    own, group = strengths[: len(ids)], priors.group
    wanted = comparisons.members.T @ comparisons.by_kind(count, count) > 0
    rows = np.flatnonzero(wanted if ranked is None else wanted & np.isin(ids, list(ranked)))
    members = comparisons.members[:, rows].sign()

    def by_snapshot(of_first: Floats, of_second: Floats) -> Floats:
        first, second = (members.T @ comparisons.table(v) @ members for v in (of_first, of_second))
        table = np.asarray((first + second.T).toarray())
        np.fill_diagonal(table, 0)
        return table

    return Payoffs(
        snapshots=ids[rows],
        counts=by_snapshot(count, count),
        points=by_snapshot(points, count - points),
        rounds=by_snapshot(rounds, rounds),
        expected=by_snapshot(expected, count - expected),
        strengths=(own - (np.bincount(group, own) / np.bincount(group))[group])[rows],
    )


def _rounds(comparisons: Comparisons) -> Floats:
    """`[pairs]`. A round counts once for two snapshots, whichever seats they take in it."""
    a, b = comparisons.lead[comparisons.first], comparisons.lead[comparisons.second]
    couples, couple = numbered(np.minimum(a, b) * len(comparisons.lead) + np.maximum(a, b))
    meeting = numbered(comparisons.round * len(couples) + couple[comparisons.pair])[1]
    return sums(comparisons.pair, on_grid(1 / np.bincount(meeting))[meeting], len(a))
