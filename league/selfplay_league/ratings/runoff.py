"""Ratings by the size of the score, in which beating weak players harder does not buy first place.

A least-squares fit of margins alone rewards whoever takes most from the weakest. An instant
run-off mends that: drop the last, and refit. But with real numbers of matches it drops players by
chance, and ends on two that have hardly met. So this run-off is gradual. Each step discounts the
matches of those who trail, and refits:

    deficit_s += step * (best rating - rating_s)
    a match's weight = exp(-(the largest deficit among its sides))

A snapshot is thus rated against its equals and its betters. The steps add up to 1 / temperature,
and double until the temperature is down to the leaders' standard error. With few matches
that is the plain fit. With many, only the leaders' matches with each other decide first place.

The update is that of multiplicative weights. Its use here and the rule for stopping are ours, and
rest on the simulations in `benchmarks/margins.py`.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from selfplay_league.ratings.arrays import Bools, Floats
from selfplay_league.ratings.inverses import Solver
from selfplay_league.ratings.least_squares import LeastSquares, design_effects, fit_margins
from selfplay_league.ratings.meetings import Meetings, Noise, pooled_noise
from selfplay_league.ratings.priors import Priors

_MOST_STEPS = 16
_LEAST_STEP = 0.1  # as a share of a whole one
_CYCLE_GAIN = 2.0  # lack of fit over temperature, past which a cycle makes the steps unstable
_FALSE_ALARM = 0.01  # that an unbeaten leader seems beaten
# Weights of at least a millionth keep the fit well conditioned. No one gap takes all that range.
_MOST_DEFICIT = 14.0
_MOST_GAP = 10.0


class Runoff(NamedTuple):
    fit: LeastSquares
    noise: Noise
    design_effect: Floats  # [comparisons]

    @property
    def deviation(self) -> float:
        """What chance adds to the margin of one match, once a round has cancelled what it can."""
        return math.sqrt(self.noise.variance * self.fit.meetings.size.mean())


def run_off(meetings: Meetings, priors: Priors, solver: Solver, contending: Bools) -> Runoff:
    """`contending` is `[snapshots]`: those that have played and can take first place."""
    design_effect = design_effects(meetings)
    weight = np.ones(len(meetings.margin))
    start = np.zeros(len(priors.precision))
    fit = fit_margins(meetings, priors, solver, weight, design_effect, start)
    noise = pooled_noise(meetings, fit.values)
    sides = meetings.comparisons.sides
    if contending.sum() < 2 or not sides.has_rivals.any():
        return Runoff(fit, noise, design_effect)

    # It takes a whole table of leaders to decide first place, so that many are never discounted.
    table = np.bincount(sides.contest)[sides.contest[sides.has_rivals]].min()
    leaders = int(min(table, contending.sum()))
    cumulative = np.zeros(len(contending))
    deficit = np.zeros(len(contending))
    inverse_temperature = 0.0
    before_any_cycle = None  # the weights when the lack of fit first outgrew the temperature
    for _ in range(_MOST_STEPS):
        ratings = priors.centred(fit.values)
        error = _leaders_error(fit, noise, np.exp(-deficit) * contending)
        doubling = inverse_temperature or 1 / max(float(np.ptp(ratings)), error)
        step = min(doubling, 1 / error - inverse_temperature)
        if step < _LEAST_STEP * doubling:
            break
        inverse_temperature += step
        lack_of_fit = math.sqrt(fit.lack_of_fit(noise))
        if before_any_cycle is None and lack_of_fit * inverse_temperature > _CYCLE_GAIN:
            before_any_cycle = fit.weight
        cumulative -= step * ratings
        deficit = _bounded(cumulative - np.sort(cumulative[contending])[leaders - 1])
        weight = _match_weights(meetings, deficit)
        fit = fit_margins(meetings, priors, solver, weight, design_effect, fit.values)
    # Where leaders beat each other in a circle, going on has picked one of them by chance.
    if before_any_cycle is not None and _leader_is_beaten(fit, noise, priors, contending):
        fit = fit_margins(meetings, priors, solver, before_any_cycle, design_effect, fit.values)
    return Runoff(fit, noise, design_effect)


def _leaders_error(fit: LeastSquares, noise: Noise, lead: Floats) -> float:
    """Their typical standard error. `lead` is `[snapshots]`: how far each counts as a leader."""
    return math.sqrt(noise.variance / np.average(fit.effective_rounds(), weights=lead))


def _leader_is_beaten(fit: LeastSquares, noise: Noise, priors: Priors, contending: Bools) -> bool:
    """Whether it loses, beyond chance, a matchup that the ratings give it."""
    meetings = fit.meetings
    comparisons = meetings.comparisons
    ratings = priors.centred(fit.values)
    is_leader = np.zeros(len(fit.values))
    is_leader[np.argmax(np.where(contending, ratings, -np.inf))] = 1
    for_leader = np.sign(comparisons.gaps(is_leader))  # [pairs]: 1, -1, or 0 if it is not there
    without_seats = np.pad(ratings, (0, len(fit.values) - len(ratings)))
    expected = meetings.by_matchup(for_leader * fit.pair_weight * comparisons.gaps(without_seats))
    observed = expected + meetings.by_matchup(for_leader * fit.pair_residual)
    error = np.sqrt(noise.variance * meetings.by_matchup(fit.pair_variance))
    favoured = expected > 0
    quantile = NormalDist().inv_cdf(_FALSE_ALARM / max(int(favoured.sum()), 1))
    return bool((observed < quantile * error)[favoured].any())


def _bounded(unbounded: Floats) -> Floats:
    """`[snapshots]`: deficits in the same order, from 0 to the most."""
    behind = np.maximum(unbounded, 0)
    order = np.argsort(behind)
    gaps = np.minimum(np.diff(behind[order], prepend=0), _MOST_GAP)
    deficit = np.empty(len(behind))
    deficit[order] = np.minimum(np.cumsum(gaps), _MOST_DEFICIT)
    return deficit


def _match_weights(meetings: Meetings, deficit: Floats) -> Floats:
    """`[comparisons]`. A weak side sways the margins of all others at its table.

    Sides that play apart, as in a cooperative role, take nothing from each other, and count whole.
    """
    comparisons = meetings.comparisons
    sides = comparisons.sides
    of_side = (comparisons.members @ deficit)[sides.composition]
    of_side *= sides.has_rivals
    of_contest = np.zeros(sides.contest[-1] + 1)
    np.maximum.at(of_contest, sides.contest, of_side)
    return np.exp(-of_contest)[meetings.contest]
