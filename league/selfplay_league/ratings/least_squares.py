"""A weighted least-squares fit of margins, and its sandwich covariance.

Notation: a comparison i has the margin y_i, the weight w_i and the row x_i of the design matrix.
`parameters` counts the snapshots and then the seats. The fit minimises sum_i w_i (y_i - x_i b)^2.

The covariance is that of `clustering`, with residuals in place of points. One term is added, for
the part of each matchup's margin that no rating explains and that more matches do not shrink.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from selfplay_league.ratings.arrays import Floats, sums
from selfplay_league.ratings.comparisons import Comparisons
from selfplay_league.ratings.inverses import Inverse, Solver
from selfplay_league.ratings.joint_error import Sandwich
from selfplay_league.ratings.meetings import Meetings, Noise
from selfplay_league.ratings.priors import Priors

_HALF_WEIGHT_ROUNDS = 30  # with this many behind a rating, their own residuals count by half
# These are shares of a parameter's own information.
_RIDGE = 1e-7  # for seats and teammates, which results may be unable to tell apart
_JITTER = 1e-12


@dataclass(frozen=True, eq=False)
class LeastSquares:
    meetings: Meetings
    weight: Floats  # [comparisons]
    pair_weight: Floats  # [pairs]
    pair_residual: Floats  # [pairs]: sum_i w_i (y_i - x_i b)
    pair_variance: Floats  # [pairs]: that sum's variance, for each unit of a meeting's
    values: Floats  # [parameters]
    ridge: Floats  # [parameters]
    inverse: Inverse  # of the information

    def by_snapshot(self, of_pair: Floats) -> Floats:
        """`[snapshots]`: the diagonal of sum_pairs value * x x'."""
        comparisons = self.meetings.comparisons
        return _diagonal(comparisons, of_pair)[: len(comparisons.sides.snapshots)]

    def effective_rounds(self) -> Floats:
        """`[snapshots]`: how many meetings of equal weight would fix each one as well."""
        variance = self.by_snapshot(self.pair_variance)
        return self.by_snapshot(self.pair_weight) ** 2 / np.where(variance > 0, variance, 1)

    def lack_of_fit(self, noise: Noise) -> float:
        """The variance of a matchup's true margin about its fitted one, by the method of moments.

        tau^2 = sum_matchups (residual^2 - its variance from noise) / sum_matchups weight^2
        """
        residual = self.meetings.by_matchup(self.meetings.sign * self.pair_residual)
        weight = self.meetings.by_matchup(self.pair_weight)
        excess = residual @ residual - noise.variance * self.pair_variance.sum()
        return max(float(excess / (weight @ weight)), 0.0)


def design_effects(meetings: Meetings) -> Floats:
    """`[comparisons]`: its meeting's size, times k / 2 in a contest of k sides.

    A side's luck is in all its k - 1 comparisons. Their sum has the variance k (k - 1) s^2, where
    independent ones would give 2 (k - 1) s^2.
    """
    sides = np.bincount(meetings.comparisons.sides.contest)
    return meetings.size[meetings.meeting] * sides[meetings.contest] / 2


def fit_margins(
    meetings: Meetings,
    priors: Priors,
    solver: Solver,
    weight: Floats,
    design_effect: Floats,
    start: Floats,
) -> LeastSquares:
    """`weight` and `design_effect` are `[comparisons]`, and `start` is `[parameters]`."""
    comparisons = meetings.comparisons
    pairs = len(comparisons.count)
    pair_weight = sums(comparisons.pair, weight, pairs)
    pair_margin = sums(comparisons.pair, weight * meetings.margin, pairs)

    diagonal = _diagonal(comparisons, pair_weight)
    ridge = _RIDGE * diagonal * (priors.precision > 0)
    held = _references(priors, diagonal) + _JITTER * diagonal + (diagonal <= 0)
    inverse = solver.invert(comparisons.information(pair_weight), ridge + held)

    gradient = comparisons.gradient(pair_margin - pair_weight * comparisons.gaps(start))
    values = start + inverse.solve(gradient - ridge * start)
    return LeastSquares(
        meetings=meetings,
        weight=weight,
        pair_weight=pair_weight,
        pair_residual=pair_margin - pair_weight * comparisons.gaps(values),
        pair_variance=sums(comparisons.pair, weight**2 * design_effect, pairs),
        values=values,
        ridge=ridge,
        inverse=inverse,
    )


def _diagonal(comparisons: Comparisons, of_pair: Floats) -> Floats:
    """`[parameters]`: that of sum_pairs value * x x', with nothing cancelled between two sides."""
    by_composition = comparisons.by_composition(of_pair, of_pair)
    return np.asarray(comparisons.sides.design.power(2).T @ by_composition)


def _references(priors: Priors, diagonal: Floats) -> Floats:
    """`[parameters]`: holds the weightiest snapshot of each component still, which moves no gap.

    A component with teammates is held by their ridge.
    """
    component = priors.component
    weightiest = np.argsort(-diagonal[: len(component)], kind="stable")
    chosen = weightiest[np.unique(component[weightiest], return_index=True)[1]]
    free = np.bincount(component, priors.reference[: len(component)])
    references = np.zeros(len(diagonal))
    references[chosen] = diagonal[chosen] * free
    return references


def margin_sandwich(fit: LeastSquares, noise: Noise, design_effect: Floats) -> Sandwich:
    meat = _meat(fit, noise, design_effect)
    information = fit.by_snapshot(fit.pair_weight)
    spread = np.sqrt(meat.diagonal()[: len(information)])
    conditional_error = spread / np.where(information > 0, information, 1)
    return Sandwich(fit.inverse, meat, conditional_error)


def _meat(fit: LeastSquares, noise: Noise, design_effect: Floats) -> Any:
    """Sparse `[parameters, parameters]`: the covariance of the gradient.

    meat = sum_r n / (n + 30) * u_r u_r',  where  u_r = sum_{i in r} w_i (y_i - x_i b) x_i
         + sum_r (30 + 2) / (n + 30) * noise * sum_{i in r} design_effect * w_i^2 x_i x_i'
         + sum_matchups lack_of_fit * (its weight)^2 x x'
         + ridge^2, as if what the ridge holds were as uncertain as a margin is large

    n is the effective rounds of the round's least played side. The 2 makes up for the share of
    each residual that the fit has absorbed.
    """
    from scipy.sparse import diags_array

    comparisons = fit.meetings.comparisons
    fewest = _fewest_rounds(fit)
    modelled = _modelled_variance(fit, noise, design_effect, fewest)
    meat = _empirical_meat(fit, fewest) + comparisons.information(modelled)
    # Shifting a whole component changes no result, so the meat is singular without the jitter.
    size = _diagonal(comparisons, modelled) + abs(meat.diagonal())
    jitter = _JITTER * size + (size == 0) * _JITTER
    return meat + diags_array(fit.ridge**2 + jitter, format="csr")


def _fewest_rounds(fit: LeastSquares) -> Floats:
    """`[rounds]`: n."""
    comparisons = fit.meetings.comparisons
    sides = comparisons.sides
    fewest = np.full(comparisons.rounds, np.inf)
    of_composition = comparisons.members @ fit.effective_rounds()
    np.minimum.at(fewest, sides.round, of_composition[sides.composition])
    return fewest


def _modelled_variance(
    fit: LeastSquares, noise: Noise, design_effect: Floats, fewest: Floats
) -> Floats:
    """`[pairs]`: the weight of x x' in the meat's second and third terms."""
    meetings = fit.meetings
    comparisons = meetings.comparisons
    model_weight = (_HALF_WEIGHT_ROUNDS + 2) / (fewest + _HALF_WEIGHT_ROUNDS)
    modelled = model_weight[comparisons.round] * design_effect * fit.weight**2
    from_noise = noise.variance * sums(comparisons.pair, modelled, len(comparisons.count))
    matchup_weight = meetings.by_matchup(fit.pair_weight)[meetings.matchup]
    return from_noise + fit.lack_of_fit(noise) * matchup_weight * fit.pair_weight


def _empirical_meat(fit: LeastSquares, fewest: Floats) -> Any:
    """Sparse `[parameters, parameters]`: the meat's first term."""
    comparisons = fit.meetings.comparisons
    empirical_weight = fewest / (fewest + _HALF_WEIGHT_ROUNDS)
    residual = fit.meetings.margin - comparisons.gaps(fit.values)[comparisons.pair]
    residual *= fit.weight * np.sqrt(empirical_weight)[comparisons.round]
    by_round = comparisons.gradient_by_round(residual)
    return by_round.T.tocsr() @ by_round
