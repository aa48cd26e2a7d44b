"""Every contest taken as pairs of sides, with a tie as half a win."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from selfplay_league.ratings.arrays import Floats, Ints, numbered, run_starts, sums
from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.sides import Sides, find_sides

# Scores this close are the same ones summed in another order.
_TIE = 1e-13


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

    def by_kind(self, of_first: Floats, of_second: Floats) -> Floats:
        kinds = self.sides.shares.shape[0]
        return sums(self.first, of_first, kinds) + sums(self.second, of_second, kinds)

    def gaps(self, strengths: Floats) -> Floats:
        """`[pairs]`: the first's log-odds, given the snapshots' and the seats' strengths."""
        of_kind = self.sides.shares @ strengths
        return np.asarray(of_kind[self.first] - of_kind[self.second])

    def information(self, weights: Floats) -> Floats:
        """The sum over pairs of `weight * outer(x, x)`, where `x @ strengths` is the pair's gap."""
        from scipy.sparse import csr_array, diags_array

        shares = self.sides.shares
        kinds = shares.shape[0]
        starts = np.searchsorted(self.first, np.arange(kinds + 1))
        met = csr_array((weights, self.second, starts), (kinds, kinds))
        own = diags_array(self.by_kind(weights, weights) / 2)
        half = (shares.T.tocsr() @ (own @ shares - met @ shares)).toarray()
        return np.asarray(half + half.T)


def compare(entries: Entries) -> Comparisons:
    sides = find_sides(entries)
    one, other = _pairs_within(sides.contest)
    ours, theirs = sides.score[one], sides.score[other]
    margin = _TIE * np.maximum(np.maximum(abs(ours), abs(theirs)), 1)
    sign = (ours > theirs + margin).astype(np.int8) - (theirs > ours + margin)

    a, b, kinds = sides.kind[one], sides.kind[other], sides.shares.shape[0]
    # Two teams of one kind are a side against itself, which says nothing.
    if (same := a == b).any():
        one, a, b, sign = one[~same], a[~same], b[~same], sign[~same]
    outcome = (np.where(a < b, sign, -sign) + 1) / 2
    pairs, pair = numbered(np.minimum(a, b) * kinds + np.maximum(a, b))
    first, second = np.divmod(pairs, max(kinds, 1))
    count = np.bincount(pair, minlength=len(pairs)).astype(np.float64)
    points = sums(pair, outcome, len(pairs))
    return Comparisons(sides, sides.round[one], pair, outcome, first, second, count, points)


def _pairs_within(contest: Ints) -> tuple[Ints, Ints]:
    starts = run_starts(contest)
    sizes = np.diff(starts, append=len(contest))
    ones, others = [starts[:0]], [starts[:0]]
    for size in np.flatnonzero(np.bincount(sizes)).tolist():
        one, other = np.triu_indices(size, 1)
        at = starts[sizes == size, None]
        ones.append((at + one).ravel())
        others.append((at + other).ravel())
    return np.concatenate(ones), np.concatenate(others)
