"""A league's matches and leaderboard as CSV or JSON, in pieces that can be sent as they come."""

import csv
import io
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from selfplay_league.core.leaderboard import Standing
from selfplay_league.results.text import guard

Format = Literal["csv", "json"]

_PIECE = 1000  # rows
# A spreadsheet takes these for the date or the number that they are.
_SAFE_TO_CONVERT = re.compile(r"\d{4}-\d\d-\d\d([T ][\d:.+Z-]+)?|0|[1-9]\d{0,10}", re.ASCII)


class ExportedSeat(NamedTuple):
    player: str
    """The snapshot's name."""
    score: float
    seat: int | str | None = None
    team: int | str | None = None
    rated: bool = True
    """False for a partner, and for all seats of a match whose purpose is not rating."""
    digest: str | None = None


class ExportedMatch(NamedTuple):
    match: int
    round: int
    seats: Sequence[ExportedSeat]
    role: str = ""
    purpose: str = "rated"
    seed: int | None = None
    game_version: str | None = None
    date: str | None = None
    """As an imported match's file had it."""
    label: str | None = None
    """What an imported match's file called it."""


# New columns go last, where they move none that a script counts on.
EXPORTED_HEADINGS = (
    "match", "round", "role", "purpose", "seed", "game_version", *ExportedSeat._fields, "date",
    "label",
)  # fmt: skip


def write_matches(
    matches: Iterable[ExportedMatch], format: Format, opens: bool = True, closes: bool = True
) -> Iterator[bytes]:
    """CSV has a row for each seat, and JSON an object for each match. Either can be imported.

    Of a file that several calls write, the first `opens` it and the last `closes` it.
    """
    if format == "json":
        return _json(map(_match_object, matches), opens, closes)
    rows = (row for match in matches for row in _match_rows(match))
    return _csv(EXPORTED_HEADINGS if opens else None, rows)


def _match_object(match: ExportedMatch) -> dict[str, object]:
    return match._asdict() | {"seats": [seat._asdict() for seat in match.seats]}


def _match_rows(match: ExportedMatch) -> Iterator[list[str]]:
    context = [match.match, match.round, match.role, match.purpose, match.seed, match.game_version]
    before = [_cell(value) for value in context]
    after = [_label_cell(match.date), _label_cell(match.label)]
    for seat in match.seats:
        yield [*before, *map(_cell, seat), *after]


def write_leaderboard(rows: Iterable[Standing], format: Format) -> Iterator[bytes]:
    fields = (row.model_dump(mode="json") for row in rows)
    if format == "json":
        return _json(fields)
    header = list(Standing.model_fields)
    return _csv(header, ([_cell(each[name]) for name in header] for each in fields))


def write_table(header: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    """Any small table as CSV, whose text a spreadsheet takes for text."""
    return b"".join(_csv(header, ([_cell(value) for value in row] for row in rows)))


def _csv(header: Sequence[str] | None, rows: Iterable[Sequence[str]]) -> Iterator[bytes]:
    lines = itertools.chain([header] if header else [], rows)
    while piece := list(itertools.islice(lines, _PIECE)):
        text = io.StringIO()
        csv.writer(text).writerows(piece)
        yield text.getvalue().encode()


def _cell(value: object) -> str:
    if isinstance(value, str):
        return guard(value)
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


def _label_cell(text: str | None) -> str:
    return text if text and _SAFE_TO_CONVERT.fullmatch(text) else _cell(text)


def _json(
    objects: Iterable[Mapping[str, object]], opens: bool = True, closes: bool = True
) -> Iterator[bytes]:
    lines = (json.dumps(each, ensure_ascii=False, allow_nan=False) for each in objects)
    if opens:
        yield b"["
    separator = "\n" if opens else ",\n"
    while piece := list(itertools.islice(lines, _PIECE)):
        yield (separator + ",\n".join(piece)).encode()
        separator = ",\n"
    if closes:
        yield b"\n]\n"
