"""The most likely Bradley-Terry strengths, by Newton's method."""

import math
from collections.abc import Callable

import numpy as np

from selfplay_league.ratings.arrays import Floats
from selfplay_league.ratings.comparisons import Comparisons
from selfplay_league.ratings.inverses import Inverse, Solver
from selfplay_league.ratings.priors import Priors

ELO = 400 / math.log(10)  # in one unit of log-odds
# One even match tells as much of a gap as a measurement with this deviation, in Elo.
ELO_PER_DEVIATION = 2 * ELO

_MOST_STEPS = 200
_CONVERGED = 1e-8  # points that anyone has won beyond those expected
_SAFE_STEP = 0.4  # the information changes too little over one for the likelihood to fall
_MANY = 200  # from so many strengths on, iterating is quicker than factorising
# Preconditioned by an earlier step's inverse, so many iterations cost as much as a new inverse.
_MOST_REUSES = 6


def win_chance(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def maximise(comparisons: Comparisons, priors: Priors, solver: Solver) -> Floats:
    """The snapshots' and seats' strengths, in log-odds."""
    count = comparisons.count + priors.draws
    points = comparisons.points + priors.draws / 2
    precision = priors.precision + priors.reference
    newton = _NewtonSteps(comparisons, solver, precision)

    def chance_and_gradient(strengths: Floats) -> tuple[Floats, Floats]:
        chance = win_chance(comparisons.gaps(strengths))
        return chance, comparisons.gradient(points - count * chance) - precision * strengths

    strengths = np.zeros(len(precision))
    chance, gradient = chance_and_gradient(strengths)
    for _ in range(_MOST_STEPS):
        if abs(gradient).max() < _CONVERGED:
            break
        step = newton.step(_weights(count, chance), gradient)
        chance, gradient = chance_and_gradient(strengths + step)
        while gradient @ step < 0 and abs(step).max() > _SAFE_STEP:  # it went past the top
            step /= 2
            chance, gradient = chance_and_gradient(strengths + step)
        strengths += step
    return strengths


def inverse_information(
    comparisons: Comparisons, priors: Priors, solver: Solver, chance: Floats
) -> Inverse:
    """The strengths' covariance, were comparisons independent. `chance` is each pair's."""
    weights = _weights(comparisons.count + priors.draws, chance)
    return solver.invert(comparisons.information(weights), priors.precision + priors.reference)


def _weights(count: Floats, chance: Floats) -> Floats:
    # The floor keeps a snapshot joined to the rest when its every result is all but certain.
    return count * np.maximum(chance * (1 - chance), 1e-10)


class _NewtonSteps:
    """step = inverse(information) @ gradient, by conjugate gradients wherever they find it soon."""

    def __init__(self, comparisons: Comparisons, solver: Solver, precision: Floats) -> None:
        self._comparisons = comparisons
        self._solver = solver
        self._precision = precision
        self._earlier: Inverse | None = None

    def step(self, weights: Floats, gradient: Floats) -> Floats:
        """`weights` is `[pairs]`."""
        step = self._iterated(weights, gradient) if len(gradient) >= _MANY else None
        if step is not None:
            return step
        self._earlier = None  # two may not fit in memory
        self._earlier = self._solver.invert(self._comparisons.information(weights), self._precision)
        return self._earlier.solve(gradient)

    def _iterated(self, weights: Floats, gradient: Floats) -> Floats | None:
        """The diagonal is preconditioner enough, unless the league is one long chain."""
        from scipy.sparse import diags_array
        from scipy.sparse.linalg import LinearOperator, cg

        size = len(gradient)
        own = self._comparisons.by_composition(weights, weights)
        information = LinearOperator(
            (size, size), self._times_information(weights, own), dtype=float
        )
        if self._earlier:
            preconditioner = LinearOperator((size, size), self._earlier.solve, dtype=float)
            step, unfinished = cg(
                information, gradient, rtol=0.03, maxiter=_MOST_REUSES, M=preconditioner
            )
        elif self._solver.steps:
            return None
        else:
            diagonal = own @ self._comparisons.sides.design.power(2) + self._precision
            preconditioner = diags_array(1 / diagonal)
            step, unfinished = cg(
                information, gradient, rtol=1e-3, maxiter=size // 4, M=preconditioner
            )
        return None if unfinished else np.asarray(step)

    def _times_information(self, weights: Floats, own: Floats) -> Callable[[Floats], Floats]:
        design = self._comparisons.sides.design
        met = self._comparisons.table(weights)
        met_by = met.T

        def times_information(direction: Floats) -> Floats:
            of_composition = design @ direction
            by_composition = own * of_composition - met @ of_composition - met_by @ of_composition
            return np.asarray(design.T @ by_composition + self._precision * direction)

        return times_information
