"""Finding the table in a CSV file: its delimiter, its header and its rows."""

import contextlib
import csv
import itertools
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from selfplay_league.core.errors import BadInput
from selfplay_league.results.headings import is_known_header, word
from selfplay_league.results.numbers import is_number
from selfplay_league.results.packed import Packed
from selfplay_league.results.table import Column, PackedRows, ResultsTable
from selfplay_league.results.text import tidy, unguard

_DELIMITERS = "\t;|,"  # a comma comes last, since it may be a decimal mark
_MARKDOWN_RULE = re.compile(r"[-:]*---[-:]*")
_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
_SAMPLE_ROWS = 40
_SAMPLE_CHARACTERS = 1_000_000


class _CsvRow(NamedTuple):
    number: int
    cells: tuple[str, ...]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


def read_csv(text: str, expected: set[str]) -> ResultsTable:
    """`expected` are the words of the headings that the user has named."""
    declared = re.match(r'"?sep=(.)"?[,;\t]*[\r\n]', text, re.IGNORECASE)
    if declared:
        delimiter = declared[1]
    else:
        delimiter = max(_DELIMITERS, key=lambda each: _fit(text, each, expected))
    rows = _rows(text, delimiter)
    sample = list(itertools.islice(rows, _SAMPLE_ROWS))
    if not sample:
        raise BadInput("the file has no matches")
    start = _header_index(sample, expected)
    if start is None:
        raise BadInput(
            f"row {sample[0].number}: found no header; name a column for each player, or the "
            "columns match, player and score, or player_a, player_b and winner"
        )
    table = _table(sample[start], itertools.chain(sample[start + 1 :], rows))
    if delimiter == ";":
        table.decimal_mark = ","
    if start:
        table.notes.append(f"The header is {table.header_where}. What is above it was passed over.")
    return table


def _table(header: _CsvRow, body: Iterator[_CsvRow]) -> ResultsTable:
    width = max(position for position, cell in enumerate(header.cells, 1) if cell)
    rows = PackedRows()
    numbers = Packed[int]()
    shortest = None
    for number, cells in body:
        if cells == header.cells:  # as in files that were joined end to end
            continue
        if number == header.number + 1 and _MARKDOWN_RULE.fullmatch("".join(cells)):
            continue
        if any(cells[width:]):
            raise BadInput(f"row {number}: more cells than the header's {width}")
        if len(cells) < (shortest[0] if shortest else width):
            shortest = (len(cells), f"row {number}")
        rows.append(cells[:width] + ("",) * (width - len(cells)))
        numbers.append(number)
    columns = [Column(position, heading) for position, heading in enumerate(header.cells[:width])]
    return ResultsTable(columns, f"row {header.number}", rows, numbers, shortest_row=shortest)


def _rows(text: str, delimiter: str) -> Iterator[_CsvRow]:
    """Those that are not blank, numbered as a spreadsheet shows them."""
    if delimiter == '"':
        raise BadInput("row 1: a quotation mark cannot be the delimiter")

    @lru_cache(2**14)  # so that a name is one string, however many rows have it
    def clean(cell: str) -> str:
        return unguard(tidy(cell))

    lines = (line[0] for line in _LINE.finditer(text))  # a StringIO would copy it at 4 bytes each
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ", strict=True)
    number = 0
    try:
        for number, written in enumerate(reader, 1):
            cells = tuple(map(clean, written))
            if any(cells) and not (number == 1 and cells[0].lower().startswith("sep=")):
                yield _CsvRow(number, cells)
    except csv.Error as error:
        raise BadInput(f"row {number + 1}: {error}; is a quotation mark missing?") from None


def _fit(text: str, delimiter: str, expected: set[str]) -> tuple[bool, int]:
    """Whether the delimiter gives a header, and how many rows then have that header's length."""
    rows: list[_CsvRow] = []
    # A broken row is reported later, if those before it show that this is the delimiter.
    with contextlib.suppress(BadInput):
        rows.extend(itertools.islice(_rows(text[:_SAMPLE_CHARACTERS], delimiter), _SAMPLE_ROWS))
    start = _header_index(rows, expected)
    if start is None:
        return False, 0
    return True, sum(len(row.cells) == len(rows[start].cells) for row in rows[start:])


def _header_index(rows: list[_CsvRow], expected: set[str]) -> int | None:
    """The first row with the expected or with known headings, or the fullest before the scores."""
    for index, row in enumerate(rows):
        if expected and len(row.filled) >= 2 and expected <= set(map(word, row.cells)):
            return index
    candidates: list[int] = []
    for index, row in enumerate(rows):
        if is_known_header(row.cells) or _heads_crosstable(row, rows[index + 1 : index + 3]):
            return index
        numbers = sum(map(is_number, row.filled))
        if numbers >= 2 and (candidates or numbers == len(row.filled)):
            break
        if len(row.filled) >= 2 and not row.cells[0].startswith("# "):
            candidates.append(index)
    return max(candidates, key=lambda index: len(rows[index].filled), default=None)


def _heads_crosstable(row: _CsvRow, below: list[_CsvRow]) -> bool:
    """Its corner is blank, so it is less full than the rows below, which begin with its names."""
    names = [each.cells[0] for each in below]
    return not row.cells[0] and len(names) == 2 and names == row.filled[:2]
