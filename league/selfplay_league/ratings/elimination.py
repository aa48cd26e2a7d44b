"""Solving for many snapshots exactly, by eliminating them in the order in which they retired.

A snapshot meets only those that are active with it. So when the oldest are eliminated from a
symmetric system, only the entries of the `front` change: those that have met them and are still
left. The work grows with the snapshots times the front's square, not with the snapshots' cube.

Notation: one step eliminates a block b, and leaves the front f.

    matrix   = [[A, B], [B', D]]
    coupling = G = inverse(A) B
    the next step's matrix has D - B' G, the Schur complement, in place of D

This is the frontal method: Irons (1970), "A frontal solution program for finite element analysis",
International Journal for Numerical Methods in Engineering 2. The entries of the inverse follow
Erisman and Tinney (1975), "On computing certain elements of the inverse of a sparse matrix",
Communications of the ACM 18. `_sandwich_diagonal` is the derivative of that recursion.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from selfplay_league.ratings.arrays import Bools, Floats, Ints

_BLOCK = 64
_MOST_ENTRIES = 15_000_000  # in all the couplings together, which is 120 MB
# A mean front that is past both of these makes a league wide and short, where iterating is quicker.
_NARROW_FRONT = 250
_NARROW_SHARE = 0.1  # of the snapshots


class FrontalStep(NamedTuple):
    members: Ints
    """Parameters: the block and then the front."""
    size: int
    """The block's."""
    carried: Ints
    """`[the previous step's front]`: their places among these members."""

    @property
    def block(self) -> Ints:
        return self.members[: self.size]

    @property
    def front(self) -> Ints:
        return self.members[self.size :]


def plan_steps(met: Any, seats: int) -> list[FrontalStep] | None:
    """`met` is sparse `[snapshots, snapshots]`, symmetric and with its diagonal.

    None if the fronts would be too wide, as when thousands have all played at one time.
    """
    for arrival in _arrivals(met):
        # A snapshot's last opponent to arrive tells when it retired.
        retirement = np.maximum.reduceat(arrival[met.indices], met.indptr[:-1])
        if steps := _steps(met, np.lexsort((arrival, retirement)), seats):
            return steps
    return None


def _arrivals(met: Any) -> Iterator[Ints]:
    """Guesses at the order in which they came, as `[snapshots]` of places."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    yield np.arange(met.shape[0])
    # An imported file may name them in any order. Bots meet everyone, and would hide the order.
    opponents = np.diff(met.indptr)
    passing = np.flatnonzero(opponents <= 10 * np.median(opponents))
    order = reverse_cuthill_mckee(met[passing][:, passing], symmetric_mode=True)
    arrival = np.full(met.shape[0], -1)
    arrival[passing[order]] = np.arange(len(passing))
    yield arrival


def _steps(met: Any, snapshot_order: Ints, seats: int) -> list[FrontalStep] | None:
    """A snapshot joins the front when its first opponent goes. The seats are in it throughout."""
    snapshots = len(snapshot_order)
    order = np.concatenate([snapshot_order, snapshots + np.arange(seats)])
    place = np.argsort(order)
    first_opponent = np.minimum.reduceat(place[met.indices], met.indptr[:-1])
    joins = np.pad(first_opponent, (0, seats))[order]  # by place
    entries = np.sum(np.arange(len(order)) - joins)
    widest_front = max(_NARROW_FRONT, _NARROW_SHARE * snapshots)
    if entries > min(_MOST_ENTRIES, widest_front * len(order)):
        return None
    steps = []
    front = np.zeros(0, np.int64)
    for start in range(0, len(order), _BLOCK):
        end = min(start + _BLOCK, len(order))
        members = start + np.flatnonzero(joins[start:] < end)
        steps.append(FrontalStep(order[members], end - start, np.searchsorted(members, front)))
        front = members[end - start :]
    return steps


class EliminatedInverse:
    """The inverse of a sparse positive definite matrix, as each step's two factors."""

    def __init__(self, steps: list[FrontalStep], matrix: Any) -> None:
        from scipy.linalg import lapack

        self._steps = steps
        self._size: int = matrix.shape[0]
        self._roots: list[Floats] = []  # R [block, block], with inverse(A) = R' R
        self._couplings: list[Floats] = []  # G [block, front]
        left = np.zeros((0, 0))
        for step, frontal in zip(steps, _frontal_matrices(steps, matrix), strict=True):
            frontal[np.ix_(step.carried, step.carried)] += left
            own, across, rest = _quarters(frontal, step.size)
            root = lapack.dtrtri(np.linalg.cholesky(own), lower=True)[0]
            whitened = root @ across
            left = rest - whitened.T @ whitened
            self._roots.append(root)
            self._couplings.append(root.T @ whitened)

    def solve(self, right: Floats) -> Floats:
        """Forwards, x_f -= G' x_b. Then backwards, x_b = inverse(A) x_b - G x_f."""
        solution = right.copy()
        factors = list(zip(self._steps, self._roots, self._couplings, strict=True))
        for step, _, coupling in factors:
            solution[step.front] -= coupling.T @ solution[step.block]
        for step, root, coupling in reversed(factors):
            alone = root.T @ (root @ solution[step.block])
            solution[step.block] = alone - coupling @ solution[step.front]
        return solution

    def gap_variances(self, first: Ints, second: Ints) -> Floats:
        """Two that have met are both members of the step that eliminates the earlier."""
        step_of = np.empty(self._size, np.int16 if len(self._steps) < 2**15 else np.int32)
        for number, step in enumerate(self._steps):
            step_of[step.block] = number
        earlier = np.minimum(step_of[first], step_of[second])
        ends = np.cumsum(np.bincount(earlier, minlength=len(self._steps)))
        by_step = np.split(np.argsort(earlier, kind="stable"), ends[:-1])

        variances = np.empty(len(first))
        place = np.empty(self._size, np.int64)
        for number, inverse in self._inverses():
            members = self._steps[number].members
            place[members] = np.arange(len(members))
            pairs = by_step[number]
            one = place[first[pairs]]
            other = place[second[pairs]]
            variances[pairs] = inverse[one, one] + inverse[other, other] - 2 * inverse[one, other]
        return variances

    def error_variances(self, meat: Any, reference: Floats, connected: Bools) -> Floats:
        """var(x_s - r x) = C[s, s] - 2 (C r)[s] + r' C r, for the covariance C."""
        with_reference = self.solve(meat @ self.solve(reference))
        own = self._sandwich_diagonal(meat)
        return np.maximum(own - 2 * with_reference + reference @ with_reference, 0)

    def _inverses(self) -> Iterator[tuple[int, Floats]]:
        """From the last step to the first: its number, and the inverse S among its members.

        S_bf = -G S_ff
        S_bb = inverse(A) - S_bf G'
        """
        among_front = np.zeros((0, 0))
        for number in reversed(range(len(self._steps))):
            root = self._roots[number]
            coupling = self._couplings[number]
            across = -coupling @ among_front
            inverse = _joined(root.T @ root - across @ coupling.T, across, among_front)
            yield number, inverse
            carried = self._steps[number].carried
            among_front = inverse[np.ix_(carried, carried)]

    def _sandwich_diagonal(self, meat: Any) -> Floats:
        """`[parameters]`: that of C = S meat S, which is -dS/dt for the matrix + t * meat.

        C_bf = dG S_ff - G C_ff
        C_bb = d_own - C_bf G' + S_bf dG'
        """
        changes = list(self._changes(meat))
        diagonal = np.empty(self._size)
        among_front = np.zeros((0, 0))
        for number, inverse in self._inverses():
            step = self._steps[number]
            coupling = self._couplings[number]
            own_change, coupling_change = changes.pop()
            _, inverse_across, inverse_front = _quarters(inverse, step.size)
            across = coupling_change @ inverse_front - coupling @ among_front
            own = own_change - across @ coupling.T + inverse_across @ coupling_change.T
            diagonal[step.block] = own.diagonal()
            among_front = _joined(own, across, among_front)[np.ix_(step.carried, step.carried)]
        return diagonal

    def _changes(self, meat: Any) -> Iterator[tuple[Floats, Floats]]:
        """Each step's d_own `[block, block]` and dG `[block, front]`, for the meat M.

        d_own = inverse(A) M_bb inverse(A)
        dG    = inverse(A) (M_bf - M_bb G)
        the next step's meat has M_ff - M_fb G - G' (M_bf - M_bb G) in place of M_ff
        """
        left = np.zeros((0, 0))
        frontals = _frontal_matrices(self._steps, meat)
        for step, root, coupling in zip(self._steps, self._roots, self._couplings, strict=True):
            frontal = next(frontals)
            frontal[np.ix_(step.carried, step.carried)] += left
            own, across, rest = _quarters(frontal, step.size)
            unexplained = across - own @ coupling
            left = rest - across.T @ coupling - coupling.T @ unexplained
            inverse = root.T @ root
            yield inverse @ own @ inverse, inverse @ unexplained


def _frontal_matrices(steps: list[FrontalStep], matrix: Any) -> Iterator[Floats]:
    """Each step's `[members, members]`, with the sparse matrix's entries in the block's rows."""
    rows = matrix[np.concatenate([step.block for step in steps])]
    place = np.full(matrix.shape[0], -1)  # others' entries go to a last column, which is cut off
    start = 0
    for step in steps:
        members = len(step.members)
        place[step.members] = np.arange(members)
        bounds = rows.indptr[start : start + step.size + 1]
        entries = slice(bounds[0], bounds[-1])
        row = np.repeat(np.arange(step.size), np.diff(bounds))
        frontal = np.zeros((members, members + 1))
        frontal[row, place[rows.indices[entries]]] = rows.data[entries]
        yield frontal[:, :-1]
        place[step.block] = -1
        start += step.size


def _quarters(matrix: Floats, size: int) -> tuple[Floats, Floats, Floats]:
    """A, B and D, of [[A, B], [B', D]]."""
    return matrix[:size, :size], matrix[:size, size:], matrix[size:, size:]


def _joined(own: Floats, across: Floats, rest: Floats) -> Floats:
    return np.block([[own, across], [across.T, rest]])
