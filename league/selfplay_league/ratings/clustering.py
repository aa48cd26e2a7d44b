"""The ratings' joint error: a sandwich estimate, with a round as the unit of chance.

The plain estimate sums each round's squared residual, and is far too sure when rounds are few or
one-sided: an unbeaten snapshot has no residual at all. So a round counts by its own residual only
as far as its contenders' gaps rest on many rounds, and for the rest by the league's mean scatter.
"""

from typing import Any, NamedTuple

import numpy as np

from selfplay_league.ratings.arrays import Floats, Ints, on_grid, run_starts, sums
from selfplay_league.ratings.comparisons import Comparisons
from selfplay_league.ratings.likelihood import ELO, inverse_curvature, maximise, win_chance
from selfplay_league.ratings.priors import Priors

_HALF_TRUST = 30  # with this many even rounds behind a gap, the two count equally
_CAUTION = 3  # virtual rounds whose matches all repeat each other
_WHOLE = 2.0**16
_BLOCK = 20_000  # rounds, which stay in the cache together


class Solution(NamedTuple):
    """In Elo, for the snapshots and then the seats."""

    values: Floats
    stretch: Floats
    """The first-order bias: from few matches, the most likely gaps are too wide on average."""
    causes: Floats
    """A square root of the covariance: the errors are `causes @ standard normal noise`."""
    error: Floats
    """`[snapshots]`: each one's standard error, were all the others known."""


def solve(comparisons: Comparisons, priors: Priors) -> Solution:
    from scipy.linalg import blas, cholesky

    strengths = maximise(comparisons, priors)
    chance = win_chance(comparisons.gaps(strengths))
    inverse = inverse_curvature(comparisons, priors, chance)
    a, b = comparisons.lead[comparisons.first], comparisons.lead[comparisons.second]
    variance = inverse.diagonal()[a] + inverse.diagonal()[b] - 2 * inverse[b, a]
    middle, worth = _scatter(comparisons, priors, chance, variance)

    # Firth's correction, taken one step. Where there are virtual draws, they have made it already.
    weight = chance * (1 - chance)
    pull = np.minimum(worth * weight * variance, 1) * (chance - 0.5) * (priors.draws == 0)
    stretch = inverse @ comparisons.pull(pull)

    weight *= comparisons.count + priors.draws
    curvature = comparisons.members.power(2).T @ comparisons.by_kind(weight, weight)
    curvature += priors.precision[: len(curvature)]
    error = np.sqrt(middle.diagonal()[: len(curvature)]) / np.maximum(curvature, 1e-9)

    # Shifting a whole group changes no result, so the matrix is singular without this.
    middle[np.diag_indices_from(middle)] += 1e-9 * (middle.diagonal() + 1)
    root = cholesky(middle.T, lower=True, overwrite_a=True, check_finite=False)
    causes = blas.dtrmm(ELO, root, inverse, lower=1, trans_a=1, overwrite_b=True).T
    return Solution(strengths * ELO, stretch * ELO, causes, error * ELO)


def _scatter(
    comparisons: Comparisons, priors: Priors, chance: Floats, variance: Floats
) -> tuple[Floats, Floats]:
    """The covariance of the likelihood's slope, and each pair's count times its rounds' scatter.

    `chance` and `variance` are each pair's, the latter as if comparisons were independent.
    """
    pair, round = comparisons.pair, comparisons.round
    rounds = int(comparisons.sides.round.max()) + 1
    weight = chance * (1 - chance)

    gaps, ceiling = _shapes(comparisons, rounds)
    size = np.maximum(np.bincount(round, minlength=rounds), 1)
    information = sums(round, on_grid(weight)[pair], rounds)
    # A fit follows each round in part, and the residual shows only the rest.
    free = np.maximum(1 - sums(round, on_grid(weight * variance)[pair], rounds) / gaps, 0)
    loosest = np.zeros(rounds)
    np.maximum.at(loosest, round, variance[pair])
    trust = 1 / (1 + _HALF_TRUST * loosest * ceiling / 4)

    residuals = _residuals(comparisons, chance, rounds)
    seen = _total(np.square(residuals.data[residuals.indices < len(priors.group)]))
    members = np.asarray(comparisons.members.power(2).sum(axis=1))
    reach = on_grid(weight * (members[comparisons.first] + members[comparisons.second]))
    most = _total(free * ceiling * sums(round, reach[pair], rounds))
    evidence = _total(free * gaps * 4 * information / size)
    share = (evidence * seen / max(most, 1e-9) + _CAUTION) / (evidence + _CAUTION)

    assumed = sums(pair, on_grid((1 - trust * free) * share * ceiling)[round], len(weight))
    middle = comparisons.information((assumed + priors.draws) * weight)
    residuals.data *= np.repeat(np.sqrt(trust), np.diff(residuals.indptr))
    middle += _products(residuals)
    middle[np.diag_indices_from(middle)] += priors.precision
    return middle, sums(pair, on_grid(share * ceiling)[round], len(weight))


def _shapes(comparisons: Comparisons, rounds: int) -> tuple[Floats, Floats]:
    """For each round, how many gaps it measures, and the most that it can scatter.

    That is as a multiple of what independent comparisons would. A ranking of k equal sides
    scatters (k + 1) / 3 times as much as its pairs, and a round's matches may all be the same.
    """
    sides, snapshots = comparisons.sides, len(comparisons.sides.snapshots)
    seated: Ints = np.sort(sides.round * snapshots + comparisons.lead[sides.kind])
    contenders = np.bincount(seated[run_starts(seated)] // snapshots, minlength=rounds)
    places = np.bincount(sides.round, minlength=rounds)
    rivals = 2 * np.bincount(comparisons.round, minlength=rounds) / places
    return np.maximum(contenders - 1.0, 1), places / contenders * (rivals + 2) / 3


def _residuals(comparisons: Comparisons, chance: Floats, rounds: int) -> Any:
    """Sparse `[rounds, snapshots + seats]`: points won beyond those expected."""
    from scipy.sparse import coo_array

    pair, shares = comparisons.pair, comparisons.sides.shares
    excess = comparisons.outcome - on_grid(chance)[pair]
    first, second = (
        coo_array((excess, (comparisons.round, kind[pair])), (rounds, shares.shape[0])).tocsr()
        for kind in (comparisons.first, comparisons.second)
    )
    return (first - second) @ shares


def _products(rows: Any) -> Floats:
    """`rows.T @ rows`, in whole numbers so that the rows' order changes no bit."""
    rows.data = np.rint(rows.data * _WHOLE).astype(np.int64)
    size = rows.shape[1]
    total = np.zeros(size * size, np.int64)
    for at in range(0, rows.shape[0], _BLOCK):
        block = rows[at : at + _BLOCK]
        part = (block.T.tocsr() @ block).tocoo()
        np.add.at(total, part.row.astype(np.int64) * size + part.col, part.data)
    return total.reshape(size, size) / _WHOLE**2


def _total(values: Floats) -> float:
    return float(np.sort(values).sum())
