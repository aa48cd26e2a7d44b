"""Who stood against whom.

A side is a snapshot with all its seats in a match, or a team that mixes snapshots. A contest is a
match with several sides, or else all the one-sided matches of a round.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from selfplay_league.core.errors import BadInput
from selfplay_league.ratings.arrays import Bools, Floats, Ints, Rows, numbered, run_starts
from selfplay_league.ratings.entries import NONE, Entries


@dataclass(frozen=True, eq=False)
class Sides:
    """In order of contest. Sides with the same snapshots in the same seats have one composition."""

    snapshots: Ints  # ids, in order
    seats: Ints  # likewise
    contest: Rows  # [sides]
    round: Rows  # [sides], numbered from 0
    has_rivals: Bools  # [sides]: whether its contest is one match, in which sides act on each other
    score: Floats  # [sides]
    composition: Rows  # [sides]
    design: Any
    """The sparse design matrix, `[compositions, snapshots + seats]`. A side's strength is the mean
    of its members' ratings plus the mean of its seats' advantages."""


def find_sides(entries: Entries) -> Sides:
    snapshots, snapshot = numbered(entries.snapshot)
    grouping = _group_rows(entries, snapshot, len(snapshots))
    order = grouping.order
    starts = grouping.starts
    sizes = np.diff(starts, append=len(order))
    score = entries.score[order]
    if len(starts) < len(order):
        score = np.add.reduceat(score / np.repeat(sizes, sizes), starts)

    seats, cell = _cells(entries, snapshot)
    del snapshot  # there may be millions of rows
    cell = cell[order]
    composition, design = _compositions(cell, starts, sizes, len(snapshots), len(seats))
    return Sides(
        snapshots=snapshots,
        seats=seats,
        contest=grouping.contest,
        round=grouping.round,
        has_rivals=grouping.has_rivals,
        score=score,
        composition=composition.astype(np.int32),
        design=design,
    )


class _Grouping(NamedTuple):
    order: Ints  # [rows]: by contest, and then by side
    starts: Ints  # [sides]: where each begins in that order
    contest: Rows  # [sides]
    round: Rows  # [sides]
    has_rivals: Bools  # [sides]


def _group_rows(entries: Entries, snapshot: Ints, snapshots: int) -> _Grouping:
    matches, match = numbered(entries.match)
    round_of_match = np.empty(len(matches), entries.round.dtype)
    round_of_match[match] = entries.round
    if len(split := np.flatnonzero(round_of_match[match] != entries.round)):
        raise BadInput(f"match {entries.match[split[0]]} is in two rounds")
    round = numbered(round_of_match)[1].astype(np.int32)  # [matches], as are the next two

    side = _side_labels(entries.team, match, snapshot, snapshots)
    has_rivals = np.zeros(len(matches), bool)
    has_rivals[match[_varies(match, side)]] = True
    contest = np.where(has_rivals, np.arange(len(matches)), len(matches) + round)

    key = (contest * (side.max(initial=0) + 1))[match]
    key += side
    order = np.argsort(key, kind="stable")
    key = key[order]
    starts = run_starts(key)
    del key
    match = match[order[starts]]  # [sides]
    return _Grouping(
        order, starts, contest.astype(np.int32)[match], round[match], has_rivals[match]
    )


def _cells(entries: Entries, snapshot: Ints) -> tuple[Ints, Ints]:
    """The seats, and `[rows]`: each row's snapshot and seat as one number. Seat 0 is none."""
    seats, seat = numbered(np.append(entries.seat, NONE))
    if seats[0] < NONE:
        raise BadInput(f"seats are numbered from 0, or {NONE} for none, not {seats[0]}")
    cell = snapshot * len(seats)
    cell += seat[:-1]
    return seats[1:], cell


def _varies(group: Ints, value: Ints) -> Bools:
    """True for at least one row of each group whose values are not all the same."""
    some = np.zeros(group.max(initial=0) + 1, np.int64)
    some[group] = value
    return np.not_equal(some[group], value)


def _side_labels(team: Ints, match: Ints, snapshot: Ints, snapshots: int) -> Ints:
    """Each row's snapshot, or a number past the snapshots' if its team mixes several."""
    rows = np.flatnonzero(team != NONE)
    if not len(rows):
        return snapshot
    labels, label = numbered(team[rows])
    match_team = numbered(match[rows] * len(labels) + label)[1]
    mixed = np.isin(match_team, match_team[_varies(match_team, snapshot[rows])])
    side = snapshot.copy()
    side[rows[mixed]] = snapshots + match_team[mixed]
    return side


def _compositions(
    cell: Ints, starts: Ints, sizes: Ints, snapshots: int, seats: int
) -> tuple[Ints, Any]:
    """Number the compositions by content alone. A side is a run of cells: snapshots in seats."""
    from scipy.sparse import coo_array

    key = cell[starts]
    if (several := sizes > 1).any():
        digests = np.add.reduceat(_hashed(cell), starts)[several]
        key[several] = snapshots * (seats + 1) + numbered(digests)[1]
    compositions, composition = numbered(key)

    example = np.empty(len(compositions), np.int64)
    example[composition] = np.arange(len(composition))
    size = sizes[example]
    row = np.repeat(np.arange(len(compositions)), size)
    within = np.arange(len(row)) - (np.cumsum(size) - size)[row]
    snapshot, seat = np.divmod(cell[starts[example][row] + within], seats + 1)
    rows = np.concatenate([row, row[seat > 0]])
    columns = np.concatenate([snapshot, snapshots + seat[seat > 0] - 1])
    cells = (rows.astype(np.int32), columns.astype(np.int32))
    shape = (len(compositions), snapshots + seats)
    design = coo_array((np.ones(len(rows)), cells), shape).tocsr()
    design.data /= np.repeat(size, np.diff(design.indptr))
    return composition, design


def _hashed(values: Ints) -> Ints:
    """SplitMix64, so that a sum of these stands for a set. Two collide once in 2**64 times."""
    bits = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits.view(np.int64)
