"""Three ways to invert a fit's information matrix, and the choice among them."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from selfplay_league.ratings.arrays import Bools, Floats, Ints
from selfplay_league.ratings.comparisons import Comparisons
from selfplay_league.ratings.elimination import EliminatedInverse, FrontalStep, plan_steps
from selfplay_league.ratings.iteration import IteratedInverse

MOST_DENSE = 1000  # snapshots. A larger league is dense only if most of it is ranked.


class SparseInverse(Protocol):
    def solve(self, right: Floats) -> Floats:
        """inverse @ right, for `[parameters]` or `[parameters, columns]`."""

    def gap_variances(self, first: Ints, second: Ints) -> Floats:
        """inverse[a, a] + inverse[b, b] - 2 inverse[a, b], for snapshots a and b that have met."""

    def error_variances(self, meat: Any, reference: Floats, connected: Bools) -> Floats:
        """Of each x_s - reference @ x, where x has the covariance inverse @ meat @ inverse.

        The result and both vectors are `[parameters]`. It holds for the `connected` snapshots,
        over which `reference` sums to 1.
        """


class DenseInverse:
    """It takes time with the cube of the parameters, and memory with their square."""

    def __init__(self, matrix: Any) -> None:
        from scipy.linalg import cholesky

        self._factor = cholesky(matrix.toarray().T, overwrite_a=True, check_finite=False)

    def solve(self, right: Floats, overwrite: bool = False) -> Floats:
        from scipy.linalg import cho_solve

        factor = (self._factor, False)
        return np.asarray(cho_solve(factor, right, overwrite_b=overwrite, check_finite=False))

    def gap_variances(self, first: Ints, second: Ints) -> Floats:
        from scipy.linalg import lapack

        upper: Floats = lapack.dpotri(self._factor)[0]
        between = upper[np.minimum(first, second), np.maximum(first, second)]
        return upper.diagonal()[first] + upper.diagonal()[second] - 2 * between


Inverse = DenseInverse | SparseInverse


@dataclass(frozen=True, eq=False)
class Solver:
    """How one league's matrices are inverted. They all have entries where snapshots have met."""

    dense: bool = True
    steps: list[FrontalStep] | None = None
    seats: int = 0

    def invert(self, matrix: Any, added_diagonal: Floats) -> Inverse:
        from scipy.sparse import diags_array

        matrix = matrix + diags_array(added_diagonal, format="csr")
        if self.dense:
            return DenseInverse(matrix)
        if self.steps:
            return EliminatedInverse(self.steps, matrix)
        return IteratedInverse(matrix, self.seats)


def choose_solver(comparisons: Comparisons, ranked: Bools) -> Solver:
    """`ranked` is `[snapshots]`. Their joint error is a dense matrix in any case."""
    if len(ranked) <= MOST_DENSE or ranked.mean() > 0.5:
        return Solver()
    seats = len(comparisons.sides.seats)
    return Solver(dense=False, steps=plan_steps(comparisons.met(), seats), seats=seats)
