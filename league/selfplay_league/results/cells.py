"""Reading a whole column as names, labels, truths, counts or scores."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from selfplay_league.core.errors import BadInput, TooLarge
from selfplay_league.results.columns import option
from selfplay_league.results.numbers import is_absent, is_number, read_numbers
from selfplay_league.results.packed import Packed
from selfplay_league.results.table import Column, ResultsTable
from selfplay_league.results.text import label

MOST_COUNTED = 1_000_000
"""Each match that a count stands for is stored, so a small file could fill the disk."""

_LONGEST = 100
_MOST_REMEMBERED = 2**14  # distinct cells
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_TRUE = ("true", "yes", "t", "y", "1")
_FALSE = ("false", "no", "f", "n", "0")


def text_problem(text: str) -> str | None:
    """Why a name or a label cannot be stored."""
    if len(text) > _LONGEST:
        return f"{text[:40]!r}... is over {_LONGEST} characters"
    if _UNPRINTABLE.search(text):
        return f"{text!r} has a control character"
    return None


def read_texts(table: ResultsTable, column: Column | None) -> list[str]:
    return list(_texts(table, column))


def _texts(table: ResultsTable, column: Column | None) -> Iterator[str]:
    problem_of = lru_cache(_MOST_REMEMBERED)(text_problem)
    for row, cell in enumerate(table.each_cell(column)):
        if problem := problem_of(cell):
            raise BadInput(f"{table.where(row)}: {problem}, under {column}")
        yield cell


def read_labels(table: ResultsTable, column: Column | None) -> Sequence[str]:
    """Every row may have its own, so they are packed, and best read in order."""
    return Packed(map(lru_cache(_MOST_REMEMBERED)(label), _texts(table, column)))


def read_seats(table: ResultsTable, column: Column | None) -> list[str | None]:
    """Seats or teams, in which letter case means nothing."""
    cells = read_texts(table, column)
    seats = {cell: label(cell).casefold() or None for cell in set(cells)}
    return [seats[cell] for cell in cells]


def truth(cell: str) -> bool | None:
    plain = label(cell.lower())
    return plain in _TRUE if plain in _TRUE or plain in _FALSE else None


def read_truths(table: ResultsTable, column: Column | None, if_blank: bool) -> list[bool]:
    cells = table.cells(column)
    truths = {cell: truth(cell) if cell else if_blank for cell in dict.fromkeys(cells)}
    for cell, value in truths.items():
        if value is None and column:
            raise BadInput(
                f"{table.where(cells.index(cell))}: `{column.heading[:40]}` must be true or false, "
                f"not {cell[:40]!r}; if it means something else, pass {option('ignore', [column])}"
            )
    return [bool(truths[cell]) for cell in cells]


def holds_numbers(table: ResultsTable, column: Column) -> bool:
    values = table.values(column)
    return bool(values) and all(map(is_number, values))


def holds_names(table: ResultsTable, column: Column) -> bool:
    values = [value for value in table.values(column) if not is_absent(value)]
    return bool(values) and not any(map(is_number, values))


def number_values(
    table: ResultsTable, columns: Sequence[Column], cells: Iterable[str]
) -> dict[str, float]:
    """The value of each of these cells, which are from these columns."""
    return read_numbers(cells, lambda cell: table.locate(cell, columns), table.decimal_mark)


def read_counts(table: ResultsTable, column: Column | None) -> list[int]:
    """How many matches each row stands for: one, if there is no such column."""
    if column is None:
        return [1] * len(table.rows)
    cells = table.cells(column)
    if "" in cells:
        raise BadInput(f"{table.locate('', [column])}: the {column} cell is empty; write a count")
    values = number_values(table, [column], cells)
    for cell, value in values.items():
        if value < 0 or not value.is_integer():
            raise BadInput(
                f"{table.locate(cell, [column])}: a count is a whole number from 0 up, not "
                f"{cell!r}; if this is no count, pass {option('ignore', [column])}"
            )
    counts = [int(values[cell]) for cell in cells]
    refuse_too_many(sum(counts))
    return counts


def refuse_too_many(counted: int) -> None:
    if counted > MOST_COUNTED:
        raise TooLarge(f"the counts add up to over {MOST_COUNTED:,} matches, which is the most")
