"""Every contest taken as pairs of sides, with a tie as half a win."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from selfplay_league.ratings.arrays import Floats, Ints, numbered, run_starts, sums
from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.sides import Sides, find_sides

# Scores this close are the same ones summed in another order.
_TIE = 1e-13
_BLOCK = 50_000


@dataclass(frozen=True, eq=False)
class Comparisons:
    """Each comparison, and their totals for each pair of kinds of side that has met."""

    sides: Sides
    round: Ints  # [comparisons]
    pair: Ints  # [comparisons]
    outcome: Floats  # [comparisons]: 1, 0.5 or 0 for the pair's first
    first: Ints  # [pairs], in order
    second: Ints  # [pairs]
    count: Floats  # [pairs]
    points: Floats  # [pairs], the first's

    @cached_property
    def members(self) -> Any:
        """Sparse `[kinds, snapshots]`."""
        return self.sides.shares[:, : len(self.sides.snapshots)]

    @cached_property
    def lead(self) -> Ints:
        """`[kinds]`: one member of each, which for all but mixed teams is the only one."""
        return np.asarray(self.members.indices[self.members.indptr[:-1]], np.int64)

    @cached_property
    def _rows(self) -> Ints:
        """`[kinds + 1]`: where each kind's pairs begin."""
        return np.searchsorted(self.first, np.arange(self.sides.shares.shape[0] + 1))

    def table(self, values: Floats) -> Any:
        """Sparse `[kinds, kinds]`: each pair's value, in its first's row."""
        from scipy.sparse import csr_array

        return csr_array((values, self.second, self._rows), (len(self._rows) - 1,) * 2)

    def by_kind(self, of_first: Floats, of_second: Floats) -> Floats:
        """`[kinds]`: the sum over each one's pairs."""
        ones = np.ones(len(self._rows) - 1)
        return np.asarray(self.table(of_first) @ ones + ones @ self.table(of_second))

    def gaps(self, strengths: Floats) -> Floats:
        """`[pairs]`: the first's log-odds, given the snapshots' and the seats' strengths."""
        of_kind = self.sides.shares @ strengths
        return np.asarray(np.repeat(of_kind, np.diff(self._rows)) - of_kind[self.second])

    def pull(self, forces: Floats) -> Floats:
        """The sum over pairs of `force * x`, where `x @ strengths` is the pair's gap."""
        return np.asarray(self.by_kind(forces, -forces) @ self.sides.shares)

    def information(self, weights: Floats) -> Floats:
        """The sum over pairs of `weight * outer(x, x)`."""
        from scipy.sparse import diags_array

        shares = self.sides.shares
        own = diags_array(self.by_kind(weights, weights) / 2, format="csr")
        half = (shares.T.tocsr() @ ((own - self.table(weights)) @ shares)).toarray()
        return np.asarray(half + half.T)


def compare(entries: Entries) -> Comparisons:
    sides = find_sides(entries)
    kinds = sides.shares.shape[0]
    blocks = [_compared(sides, rows) for rows in _contests(sides.contest)]
    round, key, outcome = map(np.concatenate, zip(*blocks, strict=True))
    del blocks  # as large as the three
    pairs, pair = numbered(key)
    first, second = np.divmod(pairs, max(kinds, 1))
    count = np.bincount(pair, minlength=len(pairs)).astype(np.float64)
    points = sums(pair, outcome, len(pairs))
    return Comparisons(sides, round, pair, outcome, first, second, count, points)


def _contests(contest: Ints) -> Iterator[Ints]:
    """Their sides, as `[contests, size]`, in blocks that are small enough to stay in the cache."""
    starts = run_starts(contest)
    sizes = np.diff(starts, append=len(contest))
    yield np.zeros((0, 2), np.int64)  # so that there is always one
    for size in np.flatnonzero(np.bincount(sizes)).tolist():
        own, most = starts[sizes == size, None], max(1, _BLOCK // size**2)
        for at in range(0, len(own), most):
            yield own[at : at + most] + np.arange(size)


def _compared(sides: Sides, rows: Ints) -> tuple[Ints, Ints, Floats]:
    """Each comparison's round, its two kinds as one number, and the lower kind's outcome."""
    one, other = (rows[:, places].ravel() for places in np.triu_indices(rows.shape[1], 1))
    ours, theirs = sides.score[one], sides.score[other]
    margin = _TIE * np.maximum(np.maximum(abs(ours), abs(theirs)), 1)
    sign = (ours > theirs + margin).astype(np.int8) - (theirs > ours + margin)
    a, b = sides.kind[one], sides.kind[other]
    outcome = (np.where(a < b, sign, -sign) + 1) / 2
    key = np.minimum(a, b) * sides.shares.shape[0] + np.maximum(a, b)
    rivals = a != b  # two teams of one kind are a side against itself, which says nothing
    return sides.round[one[rivals]], key[rivals], outcome[rivals]
