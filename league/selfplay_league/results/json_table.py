"""JSON and JSON Lines as a table: a row for each object, and a column for each key."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from selfplay_league.core.errors import BadInput
from selfplay_league.results.packed import Packed
from selfplay_league.results.table import Column, PackedRows, ResultsTable, SparseRow
from selfplay_league.results.text import tidy

_START = re.compile(r'\s*(\{\s*["\'}]|\[\s*([\[\]{"\d]|$))')
_SPACE = re.compile(r"\s*")
_LIST_START = re.compile(r'(\{\s*"[^"\\]*(\\.[^"\\]*)*"\s*:\s*)?\[')  # or {"matches": [
_SEPARATOR = re.compile(r"\s*,?\s*")


class _JsonObject(tuple[tuple[str, Any], ...]):
    """Its keys and values as they were written. A dict would drop a repeated key in silence."""


# Numbers stay text, so that one reader judges them in every format.
_DECODER = json.JSONDecoder(
    object_pairs_hook=_JsonObject, parse_float=str, parse_int=str, parse_constant=str
)
# It keeps nothing of an object but its number of keys, and so can check a list of any length.
_SKIMMER = json.JSONDecoder(
    object_pairs_hook=len, parse_float=str, parse_int=str, parse_constant=str
)

_tidy = lru_cache(2**14)(tidy)  # so that a name is one string, however many rows have it


def is_json(text: str) -> bool:
    return _START.match(text) is not None


def read_json(text: str) -> ResultsTable:
    positions: dict[str, int] = {}
    nested: dict[int, str] = {}
    rows = PackedRows()
    origins = Packed[str]()
    for where, match in _values(text):
        for fields in _flattened(where, match):
            row = SparseRow()
            for key, value in fields.items():
                position = positions.setdefault(key, len(positions))
                if isinstance(value, list | _JsonObject):
                    nested.setdefault(position, where)
                else:
                    row[position] = _cell(value)
            rows.append(row)
            origins.append(where)
    if not rows:
        raise BadInput("the file has no matches")
    columns = [Column(position, key) for key, position in positions.items()]
    return ResultsTable(columns, origins[0], rows, origins, nested=nested)


def _values(text: str) -> Iterator[tuple[str, Any]]:
    """Each item of a list, or each line, with where it is."""
    end = 0
    line = 1
    items = 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        start = space.end()
        line += text.count("\n", end, start)
        opening = _LIST_START.match(text, start)
        if opening:
            keys, end = _decoded(_SKIMMER, text, start, line)
        if opening and (text[start] == "[" or keys == 1):
            for item in _items(text, opening.end(), line):
                items += 1
                yield f"row {items} of the list", item
        else:
            value, end = _decoded(_DECODER, text, start, line)
            yield f"line {line}", value
        line += text.count("\n", start, end)


def _items(text: str, position: int, line: int) -> Iterator[Any]:
    """One at a time, of a list that is known to be valid."""
    while (gap := _SEPARATOR.match(text, position)) and text[gap.end()] != "]":
        item, position = _decoded(_DECODER, text, gap.end(), line)
        yield item


def _decoded(decoder: json.JSONDecoder, text: str, start: int, line: int) -> tuple[Any, int]:
    """The value that begins at `start`, which is in that line, and where it ends."""
    try:
        return decoder.raw_decode(text, start)
    except json.JSONDecodeError as error:
        # A line that was cut short is noticed only on the next.
        was_cut = text[start] == "{" and error.lineno == line + 1
        broken = line if was_cut else error.lineno
        raise BadInput(f"line {broken}: not valid JSON: {error.msg}") from None
    except RecursionError:
        raise BadInput(f"line {line}: lists or objects are nested too deeply") from None


def _flattened(where: str, match: Any) -> list[dict[str, Any]]:
    """An export's match becomes a row for each of its `seats`. Any other is one row."""
    fields = _fields(where, match)
    if not fields:
        raise BadInput(f"{where}: the match has no scores")
    if not isinstance(fields.get("seats"), list):
        return [fields]
    seats = fields.pop("seats")
    return [fields | _fields(where, seat) for seat in seats]


def _fields(where: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, _JsonObject):
        raise BadInput(f'{where}: a match must be an object like {{"ada": 1, "bob": 0}}')
    fields = {tidy(key): each for key, each in value}
    if len(fields) < len(value):
        [(key, _)] = Counter(tidy(key) for key, _ in value).most_common(1)
        raise BadInput(f"{where}: {key[:40]!r} is there twice")
    return fields


def _cell(value: str | bool | None) -> str:
    if isinstance(value, str):
        return _tidy(value)
    return "" if value is None else json.dumps(value)
