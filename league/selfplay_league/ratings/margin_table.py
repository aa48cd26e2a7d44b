"""By how much each snapshot has outscored each other one."""

from dataclasses import dataclass

import numpy as np

from selfplay_league.ratings.arrays import Floats, Ints, sums
from selfplay_league.ratings.solution import Solution

_PRIOR_ROUNDS = 10  # in a pair's variance, the league's counts as so many of its own rounds


@dataclass(frozen=True, eq=False)
class MarginTable:
    """Tables are `[snapshots, snapshots]`, for the row against the column, in the game's score."""

    means: Floats
    """NaN for a pair that has not met."""
    errors: Floats
    """The standard errors of those."""
    residuals: Floats
    """What ratings and seats leave of each mean unexplained. 0 for a pair that has not met."""
    ratings: Floats  # [snapshots]
    deviation: float
    """What chance adds to the margin of one match."""

    @property
    def denoised(self) -> Floats:
        """Antisymmetric: the gap between the ratings, and as much of the residual as is not chance.

        The share that is kept is 1 - 2 log(pairs) * (error / residual)^2, or none. So among many
        pairs that have hardly met, the luckiest does not decide the equilibrium.
        """
        met = ~np.isnan(self.means)
        threshold = np.sqrt(2 * np.log(max(met.sum() / 2, 1))) * self.errors
        beyond_chance = abs(self.residuals) > threshold
        kept = np.zeros(met.shape)
        kept[beyond_chance] = 1 - (threshold[beyond_chance] / self.residuals[beyond_chance]) ** 2
        table = self.ratings[:, None] - self.ratings + kept * self.residuals
        return np.asarray(table - table.T) / 2

    def only(self, rows: Ints) -> "MarginTable":
        cells = np.ix_(rows, rows)
        return MarginTable(
            means=self.means[cells],
            errors=self.errors[cells],
            residuals=self.residuals[cells],
            ratings=self.ratings[rows],
            deviation=self.deviation,
        )


def margin_table(solution: Solution, rows: Ints, counts: Floats, rounds: Floats) -> MarginTable:
    """`counts` and `rounds` are the payoff table's, for the snapshots in `rows`."""
    comparisons = solution.comparisons
    runoff = solution.runoff
    meetings = runoff.fit.meetings
    pairs = len(comparisons.count)
    met = np.where(counts > 0, counts, np.nan)
    total = sums(comparisons.pair, meetings.margin, pairs)
    residual = total - comparisons.count * comparisons.gaps(runoff.fit.values)

    # Each pair's own variance, from how its meetings differ, is shrunk towards the league's.
    of_meeting = meetings.means(meetings.margin)
    matchup = meetings.matchup_of_meeting
    within = of_meeting - (np.bincount(matchup, of_meeting) / np.bincount(matchup))[matchup]
    squares = sums(comparisons.pair, (within**2 / meetings.size)[meetings.meeting], pairs)
    squares = comparisons.snapshot_table(rows, squares, squares)
    freedom = np.maximum(rounds - 1, 0)
    variance = (squares + _PRIOR_ROUNDS * runoff.noise.variance) / (freedom + _PRIOR_ROUNDS)

    unit = meetings.unit
    return MarginTable(
        means=meetings.in_score(comparisons.snapshot_table(rows, total, -total) / met),
        errors=np.sqrt(variance / np.where(counts > 0, rounds, np.nan)) * unit,
        residuals=np.nan_to_num(comparisons.snapshot_table(rows, residual, -residual) / met) * unit,
        ratings=solution.priors.centred(runoff.fit.values)[rows] * unit,
        deviation=runoff.deviation * unit,
    )
