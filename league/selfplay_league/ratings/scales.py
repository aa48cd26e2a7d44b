"""Each measure's ratings: about the anchor, with their intervals and draws of their error."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from selfplay_league.core.leaderboard import Caveat
from selfplay_league.ratings.arrays import Bools, Floats, Ints
from selfplay_league.ratings.clustering import fit_strengths
from selfplay_league.ratings.comparisons import Comparisons
from selfplay_league.ratings.likelihood import ELO, ELO_PER_DEVIATION
from selfplay_league.ratings.meetings import Meetings
from selfplay_league.ratings.priors import Priors
from selfplay_league.ratings.ranks import DRAWS
from selfplay_league.ratings.runoff import rate_margins

Z = 1.959964
UNKNOWN = 400.0  # the deviation in Elo that stands for a gap which no match has measured


@dataclass(frozen=True, eq=False)
class Field:
    """Who has played, and what ties each to the anchor. All masks are `[snapshots]`."""

    priors: Priors
    played: Bools
    anchored: Bools
    """True for the anchor alone, or for nobody."""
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
    draws: Floats  # [DRAWS, snapshots], of the joint error
    conditional_error: Floats  # [snapshots]
    elo_per_unit: float
    """At this rate, a match tells as much on this scale as an even one does in Elo."""


def survey(comparisons: Comparisons, priors: Priors, anchor: int | None) -> Field:
    points = comparisons.points
    conceded = comparisons.count - points
    won = comparisons.members.T @ comparisons.by_composition(points, conceded)
    lost = comparisons.members.T @ comparisons.by_composition(conceded, points)
    played = won + lost > 0
    anchored = played & (comparisons.sides.snapshots == anchor)
    connected = _main_component(priors.component, anchored, won + lost)
    two_sided = _main_component(priors.strong_component, anchored, (won + lost) * connected)
    caveats: dict[Caveat, Bools] = {
        "unconnected": ~connected,
        "unbeaten": lost == 0,
        "winless": won == 0,
        "one-sided": connected & ~two_sided,
    }
    return Field(priors, played, anchored, caveats)


def elo_scale(comparisons: Comparisons, field: Field) -> Scale:
    fitted = fit_strengths(comparisons, field.priors)
    size = len(field.played)
    elo = _about_anchor(fitted.values[:size], field)
    bias = _about_anchor(fitted.bias[:size], field)
    factor = _about_anchor(fitted.covariance_factor[:size], field)
    draws, deviation = _errors(elo, factor, field, UNKNOWN)

    wald = Z * deviation
    # One-sided results bound a gap well towards zero. This is Wilson's interval, in log-odds.
    wilson = 2 * ELO * np.arcsinh(wald / (2 * ELO))
    one_sided = field.caveats["one-sided"]
    low = elo - np.maximum(np.where(one_sided & (elo > 0), wilson, wald) + bias, 0)
    high = elo + np.maximum(np.where(one_sided & (elo < 0), wilson, wald) - bias, 0)
    return Scale(
        snapshots=Intervals(elo, low, high),
        seats=_seats(fitted.values[size:], fitted.covariance_factor[size:], Z),
        draws=draws,
        conditional_error=fitted.conditional_error,
        elo_per_unit=1.0,
    )


def margin_scale(meetings: Meetings, field: Field, ranked: Bools) -> Scale:
    from scipy.special import stdtrit

    fitted = rate_margins(meetings, field.priors, ranked & field.played)
    size = len(field.played)
    margin = _about_anchor(fitted.values[:size], field)
    factor = _about_anchor(fitted.covariance_factor[:size], field)
    draws, deviation = _errors(margin, factor, field, least_unknown=1.0)

    quantile = float(stdtrit(fitted.freedom, 0.975))
    half_width = quantile * deviation
    snapshots = Intervals(margin, margin - half_width, margin + half_width)
    seats = _seats(fitted.values[size:], fitted.covariance_factor[size:], quantile)
    unit = meetings.unit
    return Scale(
        snapshots=Intervals(*map(meetings.in_score, snapshots)),
        seats=Intervals(*map(meetings.in_score, seats)),
        draws=draws * (unit * quantile / Z),
        conditional_error=fitted.conditional_error * unit,
        elo_per_unit=ELO_PER_DEVIATION / (fitted.deviation * unit),
    )


def _main_component(component: Ints, anchored: Bools, comparisons: Floats) -> Bools:
    """Those in the anchor's component, or else in the largest. All are `[snapshots]`."""
    if anchored.any():
        return np.asarray(component == component[anchored][0])
    size = np.bincount(component, comparisons > 0)
    largest = np.lexsort((-np.bincount(component, comparisons), -size))[0]
    return np.asarray(component == largest)


def _about_anchor(rows: Floats, field: Field) -> Floats:
    """Less each component's mean, and then the anchor's row. In place: they may fill our memory."""
    from scipy.sparse import csr_array

    component = field.priors.component
    weights = 1 / np.bincount(component)[component]
    means = csr_array((weights, (component, np.arange(len(component))))) @ rows
    for row, own in enumerate(component.tolist()):
        rows[row] -= means[own]
    if field.anchored.any():
        rows -= rows[field.anchored]
    return rows


def _errors(
    ratings: Floats, factor: Floats, field: Field, least_unknown: float
) -> tuple[Floats, Floats]:
    """`[DRAWS, snapshots]` of the joint error, and each snapshot's standard error.

    Each component that nothing joins to the main one is off by an unknown amount of its own.
    """
    component = field.priors.component
    unconnected = field.caveats["unconnected"]
    unknown = max(least_unknown, float(ratings[~unconnected].std())) * unconnected
    rng = np.random.default_rng(0)
    draws = rng.standard_normal((DRAWS, factor.shape[1])) @ factor.T
    draws += rng.standard_normal((DRAWS, component.max() + 1))[:, component] * unknown
    return draws, np.sqrt(np.einsum("ij,ij->i", factor, factor) + unknown**2)


def _seats(values: Floats, factor: Floats, quantile: float) -> Intervals:
    if not len(values):
        return Intervals(values, values, values)
    values = values - values.mean()
    half_width = quantile * np.linalg.norm(factor - factor.mean(axis=0), axis=1)
    return Intervals(values, values - half_width, values + half_width)
