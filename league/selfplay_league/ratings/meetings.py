"""Comparisons with the size of their results, and how much of that is chance.

A margin is one side's score less the other's. A matchup is two sides, whichever seats they take. A
meeting is all that a matchup played in one round, within which the luck of a deal may cancel.
"""

from dataclasses import dataclass

import numpy as np

from selfplay_league.ratings.arrays import Floats, Ints, Rows, numbered, sums
from selfplay_league.ratings.comparisons import Comparisons

_ENOUGH_REPEATS = 25
_ALWAYS_BORROWED = 1e-3  # so that results which never vary still leave a little doubt


@dataclass(frozen=True, eq=False)
class Meetings:
    comparisons: Comparisons
    unit: float
    """The score that counts as 1 here: the root mean square of the margins."""
    margin: Floats  # [comparisons], for the pair's first
    meeting: Ints  # [comparisons]
    contest: Rows  # [comparisons]
    matchup: Ints  # [pairs]
    sign: Floats  # [pairs]: 1 if the pair's first is its matchup's first, or else -1
    size: Floats  # [meetings]: its comparisons
    matchup_of_meeting: Ints  # [meetings]

    def means(self, values: Floats) -> Floats:
        """`[comparisons]` for the pair's first, to `[meetings]` for the matchup's first."""
        oriented = values * self.sign[self.comparisons.pair]
        return sums(self.meeting, oriented, len(self.size)) / self.size

    def in_score(self, values: Floats) -> Floats:
        """From this unit to the game's, without the rounding error that would hide a 0."""
        return (values.round(12) + 0) * self.unit

    def by_matchup(self, of_pair: Floats) -> Floats:
        """`[pairs]` to `[matchups]`: the sums."""
        return sums(self.matchup, of_pair, int(self.matchup.max()) + 1)


@dataclass(frozen=True)
class Noise:
    """Of the mean margin in one meeting."""

    variance: float
    freedom: float


def margins_vary(comparisons: Comparisons) -> bool:
    """Whether some wins are larger than others."""
    halves = comparisons.sides.score / 2  # whose differences cannot overflow
    sizes = abs(halves[comparisons.first_side] - halves[comparisons.second_side])
    sizes = sizes[comparisons.outcome != 0.5]
    return bool(len(sizes) and sizes.min() < (1 - 1e-9) * sizes.max())


def find_meetings(comparisons: Comparisons) -> Meetings:
    """There must be at least one comparison."""
    score = comparisons.sides.score
    largest = float(abs(score).max()) or 1.0  # dividing by it first keeps the squares finite
    margin = score[comparisons.first_side] / largest - score[comparisons.second_side] / largest
    margin[comparisons.outcome == 0.5] = 0
    root_mean_square = float(np.sqrt(np.mean(margin**2))) or 1.0

    # Compositions that differ only in their seats have the same sum of their members' marks.
    marks = np.random.default_rng(0).random(len(comparisons.sides.snapshots))
    teams, team = np.unique(comparisons.members @ marks, return_inverse=True)
    first, second = team[comparisons.first], team[comparisons.second]
    matchups, matchup = numbered(np.minimum(first, second) * len(teams) + np.maximum(first, second))
    keys, meeting = numbered(comparisons.round * len(matchups) + matchup[comparisons.pair])
    return Meetings(
        comparisons=comparisons,
        unit=largest * root_mean_square,
        margin=margin / root_mean_square,
        meeting=meeting,
        contest=comparisons.sides.contest[comparisons.first_side],
        matchup=matchup,
        sign=np.where(first <= second, 1.0, -1.0),
        size=np.bincount(meeting).astype(np.float64),
        matchup_of_meeting=keys % len(matchups),
    )


def pooled_noise(meetings: Meetings, values: Floats) -> Noise:
    """`values` is a least-squares fit's `[parameters]`.

    The noise is how the meetings of one matchup differ, so a fit's failings are no part of it.
    Where few matchups repeat, the fit's residuals stand in, and where there are few of those, the
    margins themselves.
    """
    comparisons = meetings.comparisons
    residual = meetings.means(meetings.margin - comparisons.gaps(values)[comparisons.pair])
    fit_freedom = max(len(residual) - (len(comparisons.sides.snapshots) - 1), 0)
    fit_variance = (residual @ residual + 1) / (fit_freedom + 1)

    matchup = meetings.matchup_of_meeting
    repeats = np.bincount(matchup)
    within = residual - (np.bincount(matchup, residual) / repeats)[matchup]
    freedom = len(residual) - len(repeats)
    borrowed = max(_ENOUGH_REPEATS - freedom, _ALWAYS_BORROWED)
    variance = (within @ within + borrowed * fit_variance) / (freedom + borrowed)
    return Noise(float(variance), max(fit_freedom, 1))
