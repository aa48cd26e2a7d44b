"""The most likely Bradley-Terry strengths, by Newton's method."""

import math

import numpy as np

from selfplay_league.ratings.arrays import Floats
from selfplay_league.ratings.comparisons import Comparisons
from selfplay_league.ratings.priors import Priors

ELO = 400 / math.log(10)  # in one unit of log-odds

_MOST_STEPS = 200
_CONVERGED = 1e-8  # points that anyone has won beyond those expected
_SAFE_STEP = 0.4  # the curvature changes too little over one for the likelihood to fall
_MANY = 200  # from so many strengths on, iterating is quicker than factorising


def win_chance(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def maximise(comparisons: Comparisons, priors: Priors) -> Floats:
    """The snapshots' and seats' strengths, in log-odds."""
    count, points = comparisons.count + priors.draws, comparisons.points + priors.draws / 2
    precision = priors.precision + priors.pins

    def chance_and_slope(strengths: Floats) -> tuple[Floats, Floats]:
        chance = win_chance(comparisons.gaps(strengths))
        return chance, comparisons.pull(points - count * chance) - precision * strengths

    strengths = np.zeros(len(precision))
    chance, slope = chance_and_slope(strengths)
    for _ in range(_MOST_STEPS):
        if abs(slope).max() < _CONVERGED:
            break
        step = _solve(comparisons, _weights(count, chance), precision, slope)
        chance, slope = chance_and_slope(strengths + step)
        while slope @ step < 0 and abs(step).max() > _SAFE_STEP:  # it went past the top
            step /= 2
            chance, slope = chance_and_slope(strengths + step)
        strengths += step
    return strengths


def inverse_curvature(comparisons: Comparisons, priors: Priors, chance: Floats) -> Floats:
    """The strengths' covariance, were comparisons independent. `chance` is each pair's."""
    from scipy.linalg import lapack

    weights = _weights(comparisons.count + priors.draws, chance)
    factor = _factor(comparisons, weights, priors.precision + priors.pins)
    inverse: Floats = lapack.dpotri(factor, overwrite_c=True)[0]
    for row in range(1, len(inverse)):  # LAPACK fills one triangle, and a copy may not fit
        inverse[row, :row] = inverse[:row, row]
    return inverse


def _weights(count: Floats, chance: Floats) -> Floats:
    # The floor keeps a snapshot joined to the rest when its every result is all but certain.
    return count * np.maximum(chance * (1 - chance), 1e-10)


def _factor(comparisons: Comparisons, weights: Floats, precision: Floats) -> Floats:
    from scipy.linalg import cholesky

    curvature = comparisons.information(weights)
    curvature[np.diag_indices_from(curvature)] += precision
    return np.asarray(cholesky(curvature.T, overwrite_a=True, check_finite=False))


def _solve(comparisons: Comparisons, weights: Floats, precision: Floats, slope: Floats) -> Floats:
    """Newton's step. Conjugate gradients find it soon, unless the league is one long chain."""
    from scipy.linalg import cho_solve
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import LinearOperator, cg

    if (size := len(slope)) >= _MANY:
        shares, met = comparisons.sides.shares, comparisons.table(weights)
        met_by, own = met.T, comparisons.by_kind(weights, weights)

        def curve(direction: Floats) -> Floats:
            of_kind = shares @ direction
            by_kind = own * of_kind - met @ of_kind - met_by @ of_kind
            return np.asarray(shares.T @ by_kind + precision * direction)

        curvature = LinearOperator((size, size), curve, dtype=float)
        scale = diags_array(1 / (own @ shares.power(2) + precision))
        step, unfinished = cg(curvature, slope, rtol=1e-3, maxiter=size // 4, M=scale)
        if not unfinished:
            return np.asarray(step)
    factor = _factor(comparisons, weights, precision)
    return np.asarray(cho_solve((factor, False), slope, check_finite=False))
