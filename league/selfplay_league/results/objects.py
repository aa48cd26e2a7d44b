"""Reading JSON and JSON Lines: objects of `{name: score}`, a table's rows, or an export."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from selfplay_league.core.errors import BadInput
from selfplay_league.results.columns import (
    is_long,
    may_be_player,
    meanings,
    refuse_scores_as_players,
    two_sides,
)
from selfplay_league.results.layouts import context_of, read_lines
from selfplay_league.results.lines import Line, Lines
from selfplay_league.results.numbers import read_numbers
from selfplay_league.results.table import Row, Table
from selfplay_league.results.text import tidy

_START = re.compile(r'\s*(\{\s*["\'}]|\[\s*([\[\]{"\d]|$))')
_SPACE = re.compile(r"\s*")
_MOST_COLUMNS = 100

Flat = tuple[str, dict[str, str]]  # where an object is, and its values as text


class _Pairs(tuple[tuple[str, Any], ...]):
    """An object as it was written. A dict would drop a repeated name without a word."""


def is_json(text: str) -> bool:
    return _START.match(text) is not None


def read_objects(text: str) -> Lines:
    objects = [flat for where, value in _values(text) for flat in _flatten(where, value)]
    if not objects or not (is_long(first := list(objects[0][1])) or two_sides(first)):
        return _scores_by_name(objects)
    header = list(dict.fromkeys(key for _, fields in objects for key in fields))
    if len(header) > _MOST_COLUMNS:
        raise BadInput(f"{objects[0][0]} is a row of a table, but the others have other fields")
    rows = [Row(where, [fields.get(key, "") for key in header]) for where, fields in objects]
    return read_lines(Table(Row(objects[0][0], header), rows))


def _values(text: str) -> Iterator[tuple[str, Any]]:
    # Numbers stay text, so that one reader judges them in every format.
    decoder = json.JSONDecoder(
        object_pairs_hook=_Pairs, parse_float=str, parse_int=str, parse_constant=str
    )
    end, line, item = 0, 1, 0
    while space := _SPACE.match(text, end):
        if (start := space.end()) == len(text):
            return
        line += text.count("\n", end, start)
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # A line that was cut short is noticed only on the next.
            at = line if text[start] == "{" and error.lineno == line + 1 else error.lineno
            raise BadInput(f"line {at}: not valid JSON: {error.msg}") from None
        except RecursionError:
            raise BadInput(f"line {line}: lists or objects are nested too deeply") from None
        if isinstance(value, _Pairs) and len(value) == 1 and isinstance(value[0][1], list):
            value = value[0][1]  # {"matches": [...]}
        if isinstance(value, list):
            yield from ((f"row {at} of the list", each) for at, each in enumerate(value, item + 1))
            item += len(value)
        else:
            yield f"line {line}", value
        line += text.count("\n", start, end)


def _flatten(where: str, value: Any) -> list[Flat]:
    """An export's match becomes a row for each of its `seats`."""
    fields = _fields(where, value)
    seats = fields.pop("seats") if isinstance(fields.get("seats"), list) else [_Pairs()]
    rows = (fields | _fields(where, seat) for seat in seats)
    return [(where, {key: _text(where, key, each) for key, each in row.items()}) for row in rows]


def _fields(where: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, _Pairs):
        raise BadInput(f'{where}: a match must be an object like {{"ada": 1, "bob": 0}}')
    fields = {tidy(key): each for key, each in value}
    if len(fields) < len(value):
        [(key, _)] = Counter(tidy(key) for key, _ in value).most_common(1)
        raise BadInput(f"{where}: {key[:40]!r} is there twice")
    return fields


def _text(where: str, key: str, value: Any) -> str:
    if isinstance(value, list | _Pairs):
        raise BadInput(f"{where}: {key[:40]!r} must be a single value, not a list or an object")
    return tidy(value) if isinstance(value, str) else "" if value is None else json.dumps(value)


def _scores_by_name(objects: list[Flat]) -> Lines:
    keys = dict.fromkeys(key for _, fields in objects for key in fields)
    if objects:
        refuse_scores_as_players(objects[0][0], objects[0][1])
    asides = [key for key in keys if key and not may_be_player(key)]
    known, others = meanings(asides), set(asides)
    scored = []
    for number, (where, fields) in enumerate(objects, 1):
        context = context_of(Row(where, [fields.get(key, "") for key in asides]), known, number)
        found = [(name, cell) for name, cell in fields.items() if cell and name not in others]
        if not found:
            raise BadInput(f"{where}: the match has no scores")
        scored += [(where, context, name, cell) for name, cell in found]
    value = read_numbers(((f"{w}, under {name[:40]!r}", cell) for w, _, name, cell in scored), ".")
    lines = [Line(where, context, name, value[cell]) for where, context, name, cell in scored]
    return Lines(lines, [key for at, key in enumerate(asides) if at not in known.values()])
