"""Every contest taken as pairs of sides, with a tie as half a win."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from selfplay_league.ratings.arrays import Floats, Ints, Rows, numbered, run_starts, sums
from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.sides import Sides, find_sides

# Scores this close are the same ones summed in another order.
_TIE = 1e-13
_BLOCK = 50_000


@dataclass(frozen=True, eq=False)
class Comparisons:
    """Each comparison, and their totals for each pair of compositions of side that has met."""

    sides: Sides
    round: Ints  # [comparisons]
    pair: Ints  # [comparisons]
    outcome: Floats  # [comparisons]: 1, 0.5 or 0 for the pair's first
    first_side: Rows  # [comparisons]
    second_side: Rows  # [comparisons]
    first: Ints  # [pairs], in order
    second: Ints  # [pairs]
    count: Floats  # [pairs]
    points: Floats  # [pairs], the first's

    @cached_property
    def members(self) -> Any:
        """Sparse `[compositions, snapshots]`."""
        return self.sides.design[:, : len(self.sides.snapshots)]

    @cached_property
    def representative(self) -> Ints:
        """`[compositions]`: one member of each, which for all but mixed teams is the only one."""
        return np.asarray(self.members.indices[self.members.indptr[:-1]], np.int64)

    def representatives(self) -> tuple[Ints, Ints]:
        """`[pairs]` twice: the snapshots that stand for each pair's first and second."""
        return self.representative[self.first], self.representative[self.second]

    @cached_property
    def rounds(self) -> int:
        return int(self.sides.round.max(initial=-1)) + 1

    @cached_property
    def _rows(self) -> Rows:
        """`[compositions + 1]`: where each composition's pairs begin."""
        compositions = self.sides.design.shape[0]
        return np.searchsorted(self.first, np.arange(compositions + 1)).astype(np.int32)

    @cached_property
    def _columns(self) -> Rows:
        """`second` in 32 bits, with which sparse products take a quarter less memory."""
        return self.second.astype(np.int32)

    def table(self, values: Floats) -> Any:
        """Sparse `[compositions, compositions]`: each pair's value, in its first's row."""
        from scipy.sparse import csr_array

        return csr_array((values, self._columns, self._rows), (len(self._rows) - 1,) * 2)

    def by_composition(self, of_first: Floats, of_second: Floats) -> Floats:
        """`[compositions]`: the sum over each one's pairs."""
        ones = np.ones(len(self._rows) - 1)
        return np.asarray(self.table(of_first) @ ones + ones @ self.table(of_second))

    def snapshot_table(self, rows: Ints, of_first: Floats, of_second: Floats) -> Floats:
        """`[rows, rows]`: the sum over the pairs in which the row's snapshot met the column's."""
        members = self.members[:, rows].sign()
        by_row = members.T.tocsr()
        first = by_row @ self.table(of_first) @ members
        second = by_row @ self.table(of_second) @ members
        table = np.asarray((first + second.T).toarray())
        np.fill_diagonal(table, 0)
        return table

    def gaps(self, strengths: Floats) -> Floats:
        """`[pairs]`: the first's log-odds, given the snapshots' and the seats' strengths."""
        of_composition = self.sides.design @ strengths
        return np.asarray(
            np.repeat(of_composition, np.diff(self._rows)) - of_composition[self.second]
        )

    def gradient(self, residuals: Floats) -> Floats:
        """The sum over pairs of `residual * x`, where `x @ strengths` is the pair's gap."""
        return np.asarray(self.by_composition(residuals, -residuals) @ self.sides.design)

    def gradient_by_round(self, residuals: Floats) -> Any:
        """Sparse `[rounds, snapshots + seats]`: the same for each round, from `[comparisons]`."""
        from scipy.sparse import coo_array

        of_side = np.zeros(len(self.sides.round))
        np.add.at(of_side, self.first_side, residuals)
        np.subtract.at(of_side, self.second_side, residuals)
        cells = (self.sides.round, self.sides.composition)
        shape = (self.rounds, self.sides.design.shape[0])
        by_composition = coo_array((of_side, cells), shape).tocsr()
        del of_side  # there may be millions
        return by_composition @ self.sides.design

    def information(self, weights: Floats) -> Any:
        """Sparse `[parameters, parameters]`: the sum over pairs of `weight * outer(x, x)`."""
        from scipy.sparse import diags_array

        design = self.sides.design
        own = diags_array(self.by_composition(weights, weights) / 2, format="csr")
        half = design.T.tocsr() @ ((own - self.table(weights)) @ design)
        return half + half.T

    def met(self) -> Any:
        """Sparse `[snapshots, snapshots]`: not 0 for rivals, teammates, and each with itself."""
        members = self.members
        half = members.T.tocsr() @ (self.table(self.count) @ members + members)
        return half + half.T


def compare(entries: Entries) -> Comparisons:
    sides = find_sides(entries)
    compositions = sides.design.shape[0]
    blocks = [_compared(sides, rows) for rows in _contests(sides.contest)]
    first_side, second_side, key, outcome = map(np.concatenate, zip(*blocks, strict=True))
    del blocks  # as large as the four
    pairs, pair = numbered(key)
    first, second = np.divmod(pairs, max(compositions, 1))
    count = np.bincount(pair, minlength=len(pairs)).astype(np.float64)
    points = sums(pair, outcome, len(pairs))
    return Comparisons(
        sides=sides,
        round=sides.round[first_side].astype(np.int64),
        pair=pair,
        outcome=outcome,
        first_side=first_side,
        second_side=second_side,
        first=first,
        second=second,
        count=count,
        points=points,
    )


def _contests(contest: Rows) -> Iterator[Ints]:
    """Their sides, as `[contests, size]`, in blocks that are small enough to stay in the cache."""
    starts = run_starts(contest)
    sizes = np.diff(starts, append=len(contest))
    yield np.zeros((0, 2), np.int64)  # so that there is always one
    for size in np.flatnonzero(np.bincount(sizes)).tolist():
        first_sides = starts[sizes == size, None]
        per_block = max(1, _BLOCK // size**2)
        for start in range(0, len(first_sides), per_block):
            yield first_sides[start : start + per_block] + np.arange(size)


def _compared(sides: Sides, rows: Ints) -> tuple[Rows, Rows, Ints, Floats]:
    """Each comparison's two sides, their compositions as one number, and the first's outcome."""
    one, other = (rows[:, places].ravel() for places in np.triu_indices(rows.shape[1], 1))
    # Two teams of one composition are a side against itself, which says nothing.
    order = sides.composition[other] - sides.composition[one]
    first = np.where(order > 0, one, other)[order != 0]
    second = np.where(order > 0, other, one)[order != 0]
    ours, theirs = sides.score[first], sides.score[second]
    tolerance = _TIE * np.maximum(np.maximum(abs(ours), abs(theirs)), 1)
    sign = (ours > theirs + tolerance).astype(np.int8) - (theirs > ours + tolerance)
    key = (
        sides.composition[first].astype(np.int64) * sides.design.shape[0]
        + sides.composition[second]
    )
    return first.astype(np.int32), second.astype(np.int32), key, (sign + 1) / 2
