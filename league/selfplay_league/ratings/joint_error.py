"""From a fit's sandwich covariance to the errors of its ratings about the anchor.

    covariance = bread @ meat @ bread

Ranks need the joint error of the ranked snapshots alone. The others need only a variance each, so
a league of mostly retired snapshots never forms the whole covariance.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from selfplay_league.ratings.arrays import Bools, Floats, Ints
from selfplay_league.ratings.inverses import DenseInverse, Inverse, SparseInverse


class Sandwich(NamedTuple):
    bread: Inverse
    meat: Any  # sparse [parameters, parameters], positive definite
    conditional_error: Floats  # [snapshots]
    """Each one's standard error, were all the others known."""


@dataclass(frozen=True, eq=False)
class Origin:
    """Where the ratings' 0 is. All are `[snapshots]`."""

    component: Ints
    connected: Bools
    """The anchor's component, or else the largest."""
    anchored: Bools
    """True for the anchor alone, or for nobody."""

    def means(self) -> Any:
        """Sparse `[components, snapshots]`: the weights of each component's mean."""
        from scipy.sparse import csr_array

        weights = 1 / np.bincount(self.component)[self.component]
        return csr_array((weights, (self.component, np.arange(len(weights)))))

    def subtracted_from(self, rows: Floats) -> Floats:
        """Less each component's mean, then the anchor's row. In place: they may fill our memory."""
        means = self.means() @ rows
        for row, own in enumerate(self.component.tolist()):
            rows[row] -= means[own]
        if self.anchored.any():
            rows -= rows[self.anchored]
        return rows


class JointError(NamedTuple):
    """A factor F has covariance = F F'. So the errors are `F @ standard normal noise`."""

    ranked_factor: Floats  # [ranked, noises]
    variance: Floats  # [snapshots]
    seat_variance: Floats  # [seats], about the mean seat


def joint_error(sandwich: Sandwich, origin: Origin, ranked: Bools) -> JointError:
    """`ranked` is `[snapshots]`."""
    if isinstance(sandwich.bread, DenseInverse):
        return _from_whole_covariance(sandwich.bread, sandwich.meat, origin, ranked)
    return _from_contrasts(sandwich.bread, sandwich, origin, ranked)


def _from_whole_covariance(
    bread: DenseInverse, meat: Any, origin: Origin, ranked: Bools
) -> JointError:
    """F = bread @ cholesky(meat), of `[parameters, parameters]`."""
    from scipy.linalg import cholesky

    root = cholesky(meat.toarray().T, lower=True, overwrite_a=True, check_finite=False)
    factor = np.ascontiguousarray(bread.solve(root, overwrite=True))
    del root
    snapshots = origin.subtracted_from(factor[: len(ranked)])
    seats = factor[len(ranked) :]
    seats -= seats.sum(axis=0) / max(len(seats), 1)
    return JointError(
        ranked_factor=snapshots if ranked.all() else snapshots[ranked],
        variance=np.einsum("ij,ij->i", snapshots, snapshots),
        seat_variance=np.einsum("ij,ij->i", seats, seats),
    )


def _from_contrasts(
    bread: SparseInverse, sandwich: Sandwich, origin: Origin, ranked: Bools
) -> JointError:
    """A contrast c is a figure that is wanted, as weights on the parameters.

    influence                  = bread @ contrasts, of `[parameters, ranked + seats]`
    the contrasts' covariance  = influence' @ meat @ influence
    """
    meat = sandwich.meat
    rows = np.flatnonzero(ranked)
    seats = meat.shape[0] - len(ranked)
    influence = bread.solve(_contrasts(origin, rows, seats))
    covariance = influence.T @ (meat @ influence)
    eigenvalues, eigenvectors = np.linalg.eigh(covariance[: len(rows), : len(rows)])
    # Unlike the eigenvectors, the symmetric root changes little when the covariance does.
    factor = (eigenvectors * np.sqrt(np.maximum(eigenvalues, 0))) @ eigenvectors.T
    exact = np.maximum(covariance.diagonal(), 0)

    at_zero = origin.anchored if origin.anchored.any() else origin.connected
    reference = np.pad(at_zero / at_zero.sum(), (0, seats))
    variance = bread.error_variances(meat, reference, np.pad(origin.connected, (0, seats)))
    # Beside the unknown gap of an unconnected snapshot, little else of its error matters.
    variance = np.where(origin.connected, variance[: len(ranked)], sandwich.conditional_error**2)
    variance[rows] = exact[: len(rows)]
    variance[origin.anchored] = 0
    return JointError(factor, variance, exact[len(rows) :])


def _contrasts(origin: Origin, rows: Ints, seats: int) -> Floats:
    """`[parameters, rows + seats]`: each row about the origin, and each seat about their mean."""
    from scipy.linalg import block_diag

    means = origin.means()
    of_snapshots = -means[origin.component[rows]].toarray()  # [rows, snapshots]
    of_snapshots[np.arange(len(rows)), rows] += 1
    if origin.anchored.any():
        of_snapshots -= origin.anchored - means[origin.component[origin.anchored]].toarray()
    of_seats = np.eye(seats) - 1 / max(seats, 1)
    return np.asarray(block_diag(of_snapshots.T, of_seats))
