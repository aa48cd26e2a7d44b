"""A league's matches and leaderboard as CSV or JSON, in pieces that can be sent as they come."""

import csv
import io
import itertools
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from selfplay_league.core.leaderboard import Standing
from selfplay_league.results.text import guard

Format = Literal["csv", "json"]

_PIECE = 1000  # rows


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


def write_matches(matches: Iterable[ExportedMatch], format: Format) -> Iterator[bytes]:
    """CSV has a row for each seat, and JSON an object for each match. Either can be imported."""
    if format == "json":
        return _json(m._asdict() | {"seats": [s._asdict() for s in m.seats]} for m in matches)
    shared = [name for name in ExportedMatch._fields if name != "seats"]
    rows = ([*(getattr(m, name) for name in shared), *seat] for m in matches for seat in m.seats)
    return _csv([*shared, *ExportedSeat._fields], rows)


def write_leaderboard(rows: Iterable[Standing], format: Format) -> Iterator[bytes]:
    fields = (row.model_dump(mode="json") for row in rows)
    if format == "json":
        return _json(fields)
    header = list(Standing.model_fields)
    return _csv(header, ([each[name] for name in header] for each in fields))


def _csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    lines = itertools.chain([header], (list(map(_cell, row)) for row in rows))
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


def _json(objects: Iterable[Mapping[str, object]]) -> Iterator[bytes]:
    lines = (json.dumps(each, ensure_ascii=False, allow_nan=False) for each in objects)
    yield b"["
    separator = "\n"
    while piece := list(itertools.islice(lines, _PIECE)):
        yield (separator + ",\n".join(piece)).encode()
        separator = ",\n"
    yield b"\n]\n"
