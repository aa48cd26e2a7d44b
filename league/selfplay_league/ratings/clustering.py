"""The ratings' joint error: a cluster-robust sandwich estimate, in which a cluster is a round.

Notation: a comparison i has the outcome y_i and the row x_i of the design matrix. With strengths
b, its win chance is p_i = logistic(x_i b), and its weight is w_i = p_i (1 - p_i). `parameters`
counts the snapshots and then the seats.

    covariance = bread @ meat @ bread
    bread      = inverse(sum_i w_i x_i x_i' + the priors' precision)
    meat       = sum over rounds r of u_r u_r',  where  u_r = sum_{i in r} (y_i - p_i) x_i

That much is published: Liang and Zeger (1986), "Longitudinal data analysis using generalized
linear models", Biometrika 73. So is the bias of `_first_order_bias`: Firth (1993), "Bias reduction
of maximum likelihood estimates", Biometrika 80. The design effect, a cluster's variance as a
multiple of that of independent observations, is from Kish (1965), "Survey Sampling".

The rest is ours, and rests on the simulations in `benchmarks/coverage.py`, not on a proof. The
published meat is far too small when rounds are few or one-sided: an unbeaten snapshot has no
residual at all. So `_meat` shrinks each round's term towards a model-based one, which it scales by
a design effect that is pooled over the league. The bound on that effect, its pooling, the
shrinkage weights and both constants below are our own choices.
"""

from typing import Any, NamedTuple

import numpy as np

from selfplay_league.ratings.arrays import Floats, Ints, quantised, sums
from selfplay_league.ratings.comparisons import Comparisons
from selfplay_league.ratings.inverses import Inverse
from selfplay_league.ratings.joint_error import Sandwich
from selfplay_league.ratings.likelihood import inverse_information, win_chance
from selfplay_league.ratings.priors import Priors
from selfplay_league.ratings.solution import Solution

_HALF_WEIGHT_ROUNDS = 30  # with this many even rounds behind a gap, both terms count equally
_PRIOR_ROUNDS = 3  # virtual rounds with the largest design effect
_FIXED_POINT = 2.0**16


class StrengthErrors(NamedTuple):
    """In log-odds."""

    bias: Floats  # [parameters]
    """From few matches, the most likely gaps are too wide on average."""
    sandwich: Sandwich


class _Rounds(NamedTuple):
    """What the meat needs to know of each round. All are `[rounds]`."""

    contrasts: Floats
    residual_share: Floats
    max_design_effect: Floats
    empirical_weight: Floats


def strength_errors(solution: Solution) -> StrengthErrors:
    """The Bradley-Terry fit's bias and its sandwich covariance."""
    from scipy.sparse import diags_array

    comparisons = solution.comparisons
    priors = solution.priors
    chance = win_chance(comparisons.gaps(solution.strengths))  # [pairs]
    weight = chance * (1 - chance)  # [pairs]
    bread = inverse_information(comparisons, priors, solution.solver, chance)
    # [pairs]: v, the variance of each pair's gap, were comparisons independent
    gap_variance = bread.gap_variances(*comparisons.representatives())

    rounds = _describe_rounds(comparisons, weight, gap_variance)
    residuals = _round_residuals(comparisons, chance)
    dispersion = _pooled_dispersion(comparisons, rounds, weight, residuals)
    meat = _meat(comparisons, priors, rounds, weight, residuals, dispersion)

    design_effect = dispersion * rounds.max_design_effect
    leverage = _sum_by_pair(comparisons, design_effect) * weight * gap_variance
    bias = _first_order_bias(comparisons, priors, bread, chance, leverage)
    conditional_error = _conditional_error(comparisons, priors, weight, meat)
    # Shifting a whole component changes no result, so the meat is singular without this.
    meat += diags_array(1e-9 * (meat.diagonal() + 1), format="csr")
    return StrengthErrors(bias, Sandwich(bread, meat, conditional_error))


def _describe_rounds(comparisons: Comparisons, weight: Floats, gap_variance: Floats) -> _Rounds:
    """`weight` and `gap_variance` are `[pairs]`.

    contrasts        = contenders - 1, the gaps that the round measures
    residual_share   = 1 - sum_{i in r} w_i v_i / contrasts, which is 1 - its mean leverage
    empirical_weight = n / (n + 30), where n = 4 / (max_{i in r} v_i * max_design_effect)

    A fit follows each round in part, and the residual shows only the rest. n is the number of even
    rounds that would fix the round's least certain gap as well as it is fixed.
    """
    contenders = _count_contenders(comparisons)
    contrasts = np.maximum(contenders - 1.0, 1)
    max_design_effect = _max_design_effect(comparisons, contenders)
    leverage = _sum_by_round(comparisons, weight * gap_variance) / contrasts
    largest_variance = np.zeros(comparisons.rounds)
    np.maximum.at(largest_variance, comparisons.round, gap_variance[comparisons.pair])
    return _Rounds(
        contrasts=contrasts,
        residual_share=np.maximum(1 - leverage, 0),
        max_design_effect=max_design_effect,
        empirical_weight=1 / (1 + _HALF_WEIGHT_ROUNDS * largest_variance * max_design_effect / 4),
    )


def _count_contenders(comparisons: Comparisons) -> Ints:
    """`[rounds]`."""
    from scipy.sparse import coo_array

    sides = comparisons.sides
    snapshot = comparisons.representative.astype(np.int32)[sides.composition]
    cells = (sides.round, snapshot)
    seated = coo_array((np.ones(len(snapshot), bool), cells)).tocsr()  # [rounds, snapshots]
    return np.asarray(np.diff(seated.indptr), np.int64)


def _max_design_effect(comparisons: Comparisons, contenders: Ints) -> Floats:
    """`[rounds]`: (matches of each contender) * (k + 1) / 3, for matches of k sides.

    A round's matches may all repeat each other. And the wins of one among k equal sides are uniform
    on 0 to k - 1, with the variance (k^2 - 1) / 12, where independent pairs give (k - 1) / 4.
    """
    sides = np.bincount(comparisons.sides.round, minlength=comparisons.rounds)
    rivals = 2 * np.bincount(comparisons.round, minlength=comparisons.rounds) / sides  # k - 1
    return sides / contenders * (rivals + 2) / 3


def _round_residuals(comparisons: Comparisons, chance: Floats) -> Any:
    """Sparse `[rounds, parameters]`: u_r = sum_{i in r} (y_i - p_i) x_i."""
    return comparisons.gradient_by_round(comparisons.outcome - quantised(chance)[comparisons.pair])


def _pooled_dispersion(
    comparisons: Comparisons, rounds: _Rounds, weight: Floats, residuals: Any
) -> float:
    """The league's design effect, as a share of the largest possible.

    observed   = sum_r |u_r|^2, over the snapshots' columns
    expected   = sum_r residual_share * max_design_effect * sum_{i in r} w_i |x_i|^2
    freedom    = sum_r residual_share * contrasts * (the mean of 4 w_i in r)
    dispersion = (freedom * observed / expected + 3) / (freedom + 3)
    """
    of_snapshots = residuals.indices < len(comparisons.sides.snapshots)
    observed = _total(np.square(residuals.data[of_snapshots]))

    squared_norm = np.asarray(comparisons.members.power(2).sum(axis=1))  # [compositions]
    pair_norm = squared_norm[comparisons.first] + squared_norm[comparisons.second]
    if_independent = _sum_by_round(comparisons, weight * pair_norm)
    expected = _total(rounds.residual_share * rounds.max_design_effect * if_independent)

    size = np.maximum(np.bincount(comparisons.round, minlength=comparisons.rounds), 1)
    information = _sum_by_round(comparisons, weight)
    freedom = _total(rounds.residual_share * rounds.contrasts * 4 * information / size)
    return (freedom * observed / max(expected, 1e-9) + _PRIOR_ROUNDS) / (freedom + _PRIOR_ROUNDS)


def _meat(
    comparisons: Comparisons,
    priors: Priors,
    rounds: _Rounds,
    weight: Floats,
    residuals: Any,
    dispersion: float,
) -> Any:
    """Sparse `[parameters, parameters]`: the covariance of the gradient. Overwrites `residuals`.

    meat = sum_r empirical_weight * u_r u_r'
         + sum_r model_weight * dispersion * max_design_effect * sum_{i in r} w_i x_i x_i'
         + the priors' information

    model_weight = 1 - empirical_weight * residual_share, which is all that u_r does not show.
    """
    from scipy.sparse import diags_array

    model_weight = 1 - rounds.empirical_weight * rounds.residual_share
    model_count = _sum_by_pair(comparisons, model_weight * dispersion * rounds.max_design_effect)
    meat = comparisons.information((model_count + priors.draws) * weight)
    residuals.data *= np.repeat(np.sqrt(rounds.empirical_weight), np.diff(residuals.indptr))
    return meat + _gram_matrix(residuals) + diags_array(priors.precision, format="csr")


def _first_order_bias(
    comparisons: Comparisons, priors: Priors, bread: Inverse, chance: Floats, leverage: Floats
) -> Floats:
    """`[parameters]`: bread @ sum_pairs h (p - 1/2) x, for each pair's leverage h.

    This is one step of Firth's correction. Where there are virtual draws, they have made it
    already. That h is scaled by the design effect, and capped at 1, is ours.
    """
    adjustment = np.minimum(leverage, 1) * (chance - 0.5) * (priors.draws == 0)
    return bread.solve(comparisons.gradient(adjustment))


def _conditional_error(
    comparisons: Comparisons, priors: Priors, weight: Floats, meat: Any
) -> Floats:
    """`[snapshots]`: sqrt(meat[s, s]) / information[s, s], the sandwich of one parameter."""
    snapshots = len(comparisons.sides.snapshots)
    pair_weight = weight * (comparisons.count + priors.draws)
    by_composition = comparisons.by_composition(pair_weight, pair_weight)
    information = comparisons.members.power(2).T @ by_composition + priors.precision[:snapshots]
    return np.asarray(np.sqrt(meat.diagonal()[:snapshots]) / np.maximum(information, 1e-9))


def _sum_by_round(comparisons: Comparisons, of_pair: Floats) -> Floats:
    """`[pairs]` to `[rounds]`: the sum over each round's comparisons."""
    return sums(comparisons.round, quantised(of_pair)[comparisons.pair], comparisons.rounds)


def _sum_by_pair(comparisons: Comparisons, of_round: Floats) -> Floats:
    """`[rounds]` to `[pairs]`: the sum over each pair's comparisons."""
    return sums(comparisons.pair, quantised(of_round)[comparisons.round], len(comparisons.count))


def _gram_matrix(rows: Any) -> Any:
    """`rows.T @ rows`, in whole numbers so that the rows' order changes no bit."""
    rows.data = np.rint(rows.data * _FIXED_POINT).astype(np.int64)
    return (rows.T.tocsr() @ rows) / _FIXED_POINT**2


def _total(values: Floats) -> float:
    """A sum of values that are not negative, in whole numbers so that their order is moot."""
    unit = float(values.max(initial=0)) * len(values) / 2**62 or 1.0
    return float(np.rint(values / unit).astype(np.int64).sum()) * unit
