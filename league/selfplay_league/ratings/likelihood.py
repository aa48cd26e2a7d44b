"""The most likely Bradley-Terry strengths, by Newton's method."""

import math

import numpy as np

from selfplay_league.ratings.arrays import Floats
from selfplay_league.ratings.comparisons import Comparisons
from selfplay_league.ratings.priors import Priors

ELO = 400 / math.log(10)  # in one unit of log-odds

_MOST_STEPS = 200
_CONVERGED = 1e-9
_SMALL_STEP = 0.02  # the curvature hardly changes over one, so its factor serves again


def win_chance(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def maximise(comparisons: Comparisons, priors: Priors) -> tuple[Floats, Floats]:
    """The snapshots' and seats' strengths in log-odds, and the inverse of the curvature there."""
    from scipy.linalg import cho_solve, cholesky, lapack

    count, points = comparisons.count + priors.draws, comparisons.points + priors.draws / 2
    precision = priors.precision + priors.pins

    def loss(strengths: Floats) -> float:
        gaps = comparisons.gaps(strengths)
        surprise = np.maximum(gaps, 0) + np.log1p(np.exp(-abs(gaps)))
        return float(count @ surprise - points @ gaps + precision @ strengths**2 / 2)

    def factor_at(chance: Floats) -> Floats:
        # The floor keeps a snapshot joined to the rest when its every result is all but certain.
        curvature = comparisons.information(count * np.maximum(chance * (1 - chance), 1e-10))
        curvature[np.diag_indices_from(curvature)] += precision
        return np.asarray(cholesky(curvature.T, overwrite_a=True, check_finite=False))

    strengths = np.zeros(len(precision))
    lowest, drift = loss(strengths), math.inf
    for _ in range(_MOST_STEPS):
        chance = win_chance(comparisons.gaps(strengths))
        if drift > _SMALL_STEP:
            factor, drift = factor_at(chance), 0.0
        excess = points - count * chance
        slope = comparisons.sides.shares.T @ comparisons.by_kind(excess, -excess)
        step = cho_solve((factor, False), slope - precision * strengths, check_finite=False)
        while (length := abs(step).max()) > _SMALL_STEP:
            if (reached := loss(strengths + step)) <= lowest:
                lowest = reached
                break
            step /= 2
        strengths += step
        drift += length
        if length < _CONVERGED:
            break
    inverse = lapack.dpotri(factor, overwrite_c=True)[0]
    inverse += np.triu(inverse, 1).T
    return strengths, inverse
