"""Results as columns: what every refit and analysis starts from."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from selfplay_league.core.errors import BadInput
from selfplay_league.ratings.arrays import Floats, Ints
from selfplay_league.ratings.rounds import Scored

NONE = -1  # in place of a seat or a team

_FIRST_NAMED_SEAT = 10**9


@dataclass(frozen=True, eq=False)
class Entries:
    """One row for each rated seat of each match of one role, in any order. All are `[rows]`.

    Matches are append-only, so a caller may keep these and `join` the new ones to them.
    """

    round: Ints
    match: Ints
    snapshot: Ints
    score: Floats
    seat: Ints
    team: Ints
    """Tells the teams of one match apart. Needed only where a team mixes snapshots."""

    def __len__(self) -> int:
        return len(self.match)

    @classmethod
    def of(
        cls,
        *,
        match: ArrayLike,
        snapshot: ArrayLike,
        score: ArrayLike,
        round: ArrayLike | None = None,
        seat: ArrayLike | None = None,
        team: ArrayLike | None = None,
    ) -> Self:
        """From flat columns. With no `round`, each match is a round by itself."""
        matches = np.asarray(match, np.int64)
        absent = np.full(matches.shape, NONE)
        entries = cls(
            round=matches if round is None else np.asarray(round, np.int64),
            match=matches,
            snapshot=np.asarray(snapshot, np.int64),
            score=np.asarray(score, np.float64),
            seat=absent if seat is None else np.asarray(seat, np.int64),
            team=absent if team is None else np.asarray(team, np.int64),
        )
        shapes = {name: column.shape for name, column in vars(entries).items()}
        if matches.ndim != 1 or len(set(shapes.values())) > 1:
            raise BadInput(f"the columns must be flat and equally long, not {shapes}")
        if len(wrong := np.flatnonzero(~np.isfinite(entries.score))):
            raise BadInput(f"match {matches[wrong[0]]} has the score {entries.score[wrong[0]]}")
        return entries

    @classmethod
    def from_rounds(cls, rounds: Iterable[Iterable[Scored]]) -> Self:
        """From played rounds, numbered from 0. A place in a lineup is a seat."""
        matches = ((number, match) for number, round in enumerate(rounds) for match in round)
        return cls.from_rows(
            (round, number, match.lineup[seat], match.scores[seat], seat, NONE)
            for number, (round, match) in enumerate(matches)
            for seat in match.rated
        )

    @classmethod
    def from_rows(cls, rows: Iterable[tuple[int, int, int, float, int, int]]) -> Self:
        """From `(round, match, snapshot, score, seat, team)`, taken one at a time."""
        layout = np.dtype(
            [(field.name, "f8" if field.name == "score" else "i8") for field in fields(cls)]
        )
        table = np.fromiter(rows, layout)
        return cls.of(**{field.name: table[field.name].copy() for field in fields(cls)})

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """All the parts' rows. A match or a round must have the same number in every part."""
        if not parts:
            return cls.of(match=[], snapshot=[], score=[])
        columns = {
            field.name: [getattr(part, field.name) for part in parts] for field in fields(cls)
        }
        return cls(**{name: np.concatenate(each) for name, each in columns.items()})

    def compact(self) -> Self:
        """The same in the narrowest types of integer, and so in less than half the memory."""
        columns = {name: _narrowed(own) for name, own in vars(self).items() if name != "score"}
        return type(self)(score=self.score, **columns)


def _narrowed(column: Ints) -> Ints:
    largest = int(abs(column).max(initial=0))
    return column.astype(np.min_scalar_type(-largest - 1))


def seat_number(label: str | None) -> int:
    """A number for an imported seat or team, the same in every file: `3` is 3, `white` a hash."""
    if label is None:
        return NONE
    if label.isdecimal() and len(label) < 10:
        return int(label)
    return _FIRST_NAMED_SEAT + zlib.crc32(label.casefold().encode())
