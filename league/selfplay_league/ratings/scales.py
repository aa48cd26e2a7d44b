"""Each measure's ratings: about the anchor, with their intervals and draws of their error."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from selfplay_league.core.leaderboard import Caveat
from selfplay_league.ratings.arrays import Bools, Floats, Ints
from selfplay_league.ratings.clustering import strength_errors
from selfplay_league.ratings.joint_error import JointError, Origin, joint_error
from selfplay_league.ratings.least_squares import margin_sandwich
from selfplay_league.ratings.likelihood import ELO, ELO_PER_DEVIATION
from selfplay_league.ratings.ranks import DRAWS
from selfplay_league.ratings.solution import Solution

Z = 1.959964  # deviations to either end of a 95% interval
UNKNOWN_DEVIATION = 400.0  # in Elo, of a gap that no match has measured


@dataclass(frozen=True, eq=False)
class Connectivity:
    """What ties each snapshot to the anchor. The masks are `[snapshots]`."""

    origin: Origin
    caveats: dict[Caveat, Bools]
    """The first that holds is the snapshot's."""


class Intervals(NamedTuple):
    """Values, and the ends of their 95% intervals."""

    value: Floats
    low: Floats
    high: Floats


class Scale(NamedTuple):
    snapshots: Intervals
    seats: Intervals
    """Beside the mean seat."""
    draws: Floats  # [DRAWS, contending], of the joint error
    conditional_error: Floats  # [snapshots]
    elo_per_unit: float
    """At this rate, a match tells as much on this scale as an even one does in Elo."""


def find_connectivity(solution: Solution, anchor: int | None) -> Connectivity:
    comparisons = solution.comparisons
    priors = solution.priors
    points = comparisons.points
    conceded = comparisons.count - points
    won = comparisons.members.T @ comparisons.by_composition(points, conceded)
    lost = comparisons.members.T @ comparisons.by_composition(conceded, points)
    anchored = solution.played & (comparisons.sides.snapshots == anchor)
    connected = _main_component(priors.component, anchored, won + lost)
    two_sided = _main_component(priors.strong_component, anchored, (won + lost) * connected)
    caveats: dict[Caveat, Bools] = {
        "unconnected": ~connected,
        "unbeaten": lost == 0,
        "winless": won == 0,
        "one-sided": connected & ~two_sided,
    }
    return Connectivity(Origin(priors.component, connected, anchored), caveats)


def elo_scale(solution: Solution, connectivity: Connectivity) -> Scale:
    errors = strength_errors(solution)
    joint = joint_error(errors.sandwich, connectivity.origin, solution.contending)
    size = len(solution.played)
    elo = connectivity.origin.subtracted_from(solution.strengths[:size] * ELO)
    bias = connectivity.origin.subtracted_from(errors.bias[:size] * ELO)
    unknown = _unknown(elo, connectivity.origin, least=UNKNOWN_DEVIATION)
    deviation = np.sqrt(joint.variance * ELO**2 + unknown**2)

    wald = Z * deviation
    # One-sided results bound a gap well towards zero. This is Wilson's interval, in log-odds.
    wilson = 2 * ELO * np.arcsinh(wald / (2 * ELO))
    one_sided = connectivity.caveats["one-sided"]
    low = elo - np.maximum(np.where(one_sided & (elo > 0), wilson, wald) + bias, 0)
    high = elo + np.maximum(np.where(one_sided & (elo < 0), wilson, wald) - bias, 0)
    return Scale(
        snapshots=Intervals(elo, low, high),
        seats=_seats(solution.strengths[size:] * ELO, Z * ELO * np.sqrt(joint.seat_variance)),
        draws=ELO * _draws(joint, unknown / ELO, connectivity.origin, solution.contending),
        conditional_error=errors.sandwich.conditional_error * ELO,
        elo_per_unit=1.0,
    )


def margin_scale(solution: Solution, connectivity: Connectivity) -> Scale:
    from scipy.special import stdtrit

    runoff = solution.runoff
    meetings = runoff.fit.meetings
    sandwich = margin_sandwich(runoff.fit, runoff.noise, runoff.design_effect)
    joint = joint_error(sandwich, connectivity.origin, solution.contending)
    size = len(solution.played)
    margin = connectivity.origin.subtracted_from(runoff.fit.values[:size].copy())
    unknown = _unknown(margin, connectivity.origin, least=1.0)

    quantile = float(stdtrit(runoff.noise.freedom, 0.975))
    half_width = quantile * np.sqrt(joint.variance + unknown**2)
    snapshots = Intervals(margin, margin - half_width, margin + half_width)
    seats = _seats(runoff.fit.values[size:], quantile * np.sqrt(joint.seat_variance))
    draws = _draws(joint, unknown, connectivity.origin, solution.contending)
    unit = meetings.unit
    return Scale(
        snapshots=Intervals(*map(meetings.in_score, snapshots)),
        seats=Intervals(*map(meetings.in_score, seats)),
        draws=draws * (unit * quantile / Z),
        conditional_error=sandwich.conditional_error * unit,
        elo_per_unit=ELO_PER_DEVIATION / (runoff.deviation * unit),
    )


def normalised_elo(solution: Solution, connectivity: Connectivity) -> Floats:
    """`[snapshots]`: the values of `margin_scale`, in Elo, without the cost of their errors."""
    runoff = solution.runoff
    margin = connectivity.origin.subtracted_from(runoff.fit.values[: len(solution.played)].copy())
    return margin * (ELO_PER_DEVIATION / runoff.deviation)


def _main_component(component: Ints, anchored: Bools, comparisons: Floats) -> Bools:
    """Those in the anchor's component, or else in the largest. All are `[snapshots]`."""
    if anchored.any():
        return np.asarray(component == component[anchored][0])
    size = np.bincount(component, comparisons > 0)
    largest = np.lexsort((-np.bincount(component, comparisons), -size))[0]
    return np.asarray(component == largest)


def _unknown(ratings: Floats, origin: Origin, least: float) -> Floats:
    """`[snapshots]`: the deviation of the gap that no match has measured, for the unconnected."""
    return np.where(origin.connected, 0, max(least, float(ratings[origin.connected].std())))


def _draws(joint: JointError, unknown: Floats, origin: Origin, ranked: Bools) -> Floats:
    """`[DRAWS, ranked]`. Each unconnected component is off by an unknown amount of its own."""
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((DRAWS, joint.ranked_factor.shape[1]))
    shifts = rng.standard_normal((DRAWS, origin.component.max() + 1))
    unmeasured = shifts[:, origin.component[ranked]] * unknown[ranked]
    return np.asarray(noise @ joint.ranked_factor.T + unmeasured)


def _seats(values: Floats, half_width: Floats) -> Intervals:
    if not len(values):
        return Intervals(values, values, values)
    values = values - values.mean()
    return Intervals(values, values - half_width, values + half_width)
