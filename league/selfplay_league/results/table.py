"""Finding the table in a CSV file: its delimiter, its header and its rows."""

import contextlib
import csv
import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from selfplay_league.core.errors import BadInput
from selfplay_league.results.columns import is_long, two_sides
from selfplay_league.results.numbers import is_number
from selfplay_league.results.text import tidy, unguard

_DELIMITERS = "\t;|,"  # a comma comes last, since it may be a decimal mark
_SAMPLE = 40  # rows


class Row(NamedTuple):
    where: str
    cells: list[str]

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


@dataclass(frozen=True)
class Table:
    header: Row
    rows: list[Row]
    decimal_mark: str = "."
    """The usual one with this table's delimiter."""


def read_table(text: str) -> Table:
    declared = re.match(r'"?sep=(.)"?[,;\t]*[\r\n]', text, re.IGNORECASE)
    delimiter = declared[1] if declared else max(_DELIMITERS, key=lambda each: _fit(text, each))
    rows = list(_rows(text, delimiter))
    if not rows:
        raise BadInput("the file has no matches")
    if (at := _header(rows[:_SAMPLE])) is None:
        raise BadInput(
            f"{rows[0].where}: found no header; name a column for each player, or the columns "
            "match, player and score, or player_a, player_b and winner"
        )
    header = rows[at]
    width = max(column for column, cell in enumerate(header.cells, 1) if cell)
    # Files that were joined end to end repeat their header.
    body = [row for row in rows[at + 1 :] if row.cells != header.cells]
    for row in body:
        if any(row.cells[width:]):
            raise BadInput(f"{row.where}: more cells than the header's {width}")
    return Table(Row(header.where, header.cells[:width]), body, "," if delimiter == ";" else ".")


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    """Those that are not blank, numbered as a spreadsheet shows them."""
    if delimiter == '"':
        raise BadInput("row 1: a quotation mark cannot be the delimiter")
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ", strict=True)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            row = Row(f"row {number}", [unguard(tidy(cell)) for cell in cells])
            if any(row.cells) and not (number == 1 and re.match("(?i)sep=", row.cells[0])):
                yield row
    except csv.Error as error:
        raise BadInput(f"row {number + 1}: {error}; is a quotation mark missing?") from None


def _fit(text: str, delimiter: str) -> tuple[bool, int]:
    """Whether the delimiter gives a header, and how many rows then have that header's length."""
    rows: list[Row] = []
    # A broken row is reported later, if those before it show that this is the delimiter.
    with contextlib.suppress(BadInput):
        rows.extend(itertools.islice(_rows(text[:1_000_000], delimiter), _SAMPLE))
    if (at := _header(rows)) is None:
        return False, 0
    return True, sum(len(row.cells) == len(rows[at].cells) for row in rows[at:])


def _header(rows: list[Row]) -> int | None:
    """The first row with known headings, or else the fullest one before the scores begin."""
    candidates: list[int] = []
    for at, row in enumerate(rows):
        if is_long(row.cells) or two_sides(row.cells):
            return at
        numbers = sum(map(is_number, row.filled))
        if numbers >= 2 and (candidates or numbers == len(row.filled)):
            break
        if len(row.filled) >= 2 and not row.cells[0].startswith("# "):
            candidates.append(at)
    return max(candidates, key=lambda at: len(rows[at].filled), default=None)
