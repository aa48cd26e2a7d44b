"""Solving for many snapshots that have all played at one time, by conjugate gradients.

Such a league is too wide to eliminate. But few matches lie between any two of its snapshots, so
iterating ends soon, and a snapshot's error is almost all its own.

What would slow the iteration down is a whole group that moves together: all snapshots, or the
leaders whose matches a run-off weighs most. So snapshots are grouped by their weight, and the
groups' shifts are solved for exactly. That is deflation: Saad, Yeung, Erhel and Guyomarc'h (2000),
"A deflated version of the conjugate gradient algorithm", SIAM Journal on Scientific Computing 21.

Notation: H is the matrix, D its diagonal, and Z `[parameters, groups]` marks each group's members.
"""

from typing import Any

import numpy as np

from selfplay_league.ratings.arrays import Bools, Floats, Ints, numbered

# What is left of the first residual. Many columns are for intervals, which need fewer digits.
_TOLERANCE_OF_ONE = 1e-8
_TOLERANCE_OF_MANY = 2e-4


class IteratedInverse:
    """The inverse of a sparse positive definite matrix. Only `solve` is exact."""

    def __init__(self, matrix: Any, seats: int) -> None:
        from scipy.sparse import csr_array

        self._matrix = matrix
        self._diagonal: Floats = matrix.diagonal()
        size = len(self._diagonal)
        doublings = np.log2(self._diagonal[: size - seats]).round().astype(np.int64)
        levels, level = numbered(doublings)
        self._group = np.concatenate([level, len(levels) + np.arange(seats)])  # [parameters]
        self._members = csr_array((np.ones(size), (self._group, np.arange(size))))  # Z'
        self._group_rows: Floats = (self._members @ matrix).toarray()  # Z' H
        self._group_matrix: Floats = self._members @ self._group_rows.T  # Z' H Z

    def solve(self, right: Floats) -> Floats:
        """Every column at once, with the diagonal as the preconditioner."""
        many = right.ndim > 1
        tolerance = _TOLERANCE_OF_MANY if many else _TOLERANCE_OF_ONE
        matrix = self._matrix.astype(np.float32) if many else self._matrix  # twice as quick
        diagonal = self._diagonal[:, None]
        columns = right.reshape(len(right), -1)  # [parameters, columns]
        shifts = np.linalg.solve(self._group_matrix, self._members @ columns)
        solution = shifts[self._group]
        residual = columns - self._group_rows.T @ shifts
        direction = self._deflated(residual / diagonal)
        error = _dot(residual, residual / diagonal)  # [columns]
        small_enough = tolerance**2 * _dot(columns, columns / diagonal)
        most_steps = 10 * len(right)
        for _ in range(most_steps):
            unfinished = error > small_enough
            if not unfinished.any():
                return np.asarray(solution.reshape(right.shape))
            image = matrix @ direction.astype(matrix.dtype)
            length = _ratio(error, _dot(direction, image), unfinished)
            solution += length * direction
            residual -= length * image
            scaled = residual / diagonal
            previous_error = error
            error = _dot(residual, scaled)
            direction *= _ratio(error, previous_error, unfinished)
            direction += self._deflated(scaled)
        raise ArithmeticError(f"the ratings did not settle in {most_steps} steps")

    def _deflated(self, directions: Floats) -> Floats:
        """p - Z inverse(Z' H Z) Z' H p, along which the groups' shifts stay solved."""
        shifts = np.linalg.solve(self._group_matrix, self._group_rows @ directions)
        return np.asarray(directions - shifts[self._group])

    def gap_variances(self, first: Ints, second: Ints) -> Floats:
        """1 / matrix[a, a] + 1 / matrix[b, b], as if all their other opponents were known."""
        variances = 1 / self._diagonal[first] + 1 / self._diagonal[second]
        return np.where(first == second, 0, variances)

    def error_variances(self, meat: Any, reference: Floats, connected: Bools) -> Floats:
        """Each one's variance to the second order, plus its group's about the reference.

        With the matrix D + E, for its diagonal D, x = inverse(D) (g - E x). Putting that into
        itself twice, and keeping the terms that involve a snapshot s and one opponent j:

        own_s      = meat_ss / D_s^2
        added_sj   = E_sj^2 (own_j + 2 own_s D_s / D_j) - 2 E_sj meat_sj / D_j
        variance_s = own_s + sum_j added_sj / D_s^2
        """
        from scipy.sparse import diags_array

        diagonal = self._diagonal
        between = self._matrix - diags_array(diagonal, format="csr")
        squares = between.power(2)
        own = meat.diagonal() / diagonal**2
        from_opponents = squares @ own
        returned = 2 * own * diagonal * (squares @ (1 / diagonal))
        shared = 2 * between.multiply(meat) @ (1 / diagonal)
        variance = own + np.maximum(from_opponents + returned - shared, 0) / diagonal**2

        weight = diagonal * connected
        totals = self._members @ weight
        share = weight / np.where(totals > 0, totals, 1)[self._group]  # in its group's mean
        means = (self._members * share).toarray().T  # [parameters, groups]
        influence = self.solve((means - reference[:, None]) * (totals > 0))
        of_group = _dot(influence, meat @ influence)
        return np.asarray(variance * (1 - share) + of_group[self._group])


def _dot(one: Floats, other: Floats) -> Floats:
    """Of each column with its like."""
    return np.asarray(np.einsum("ij,ij->j", one, other))


def _ratio(above: Floats, below: Floats, unfinished: Bools) -> Floats:
    """0 for a column that is finished."""
    return np.asarray(np.divide(above, below, out=np.zeros(len(above)), where=unfinished))
