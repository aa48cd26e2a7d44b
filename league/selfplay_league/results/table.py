"""A file as rows under headings, before anything is known of what they mean."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, NamedTuple

from selfplay_league.results.headings import terms, word
from selfplay_league.results.packed import Packed


class Column(NamedTuple):
    position: int
    heading: str

    @property
    def word(self) -> str:
        return word(self.heading)

    @property
    def terms(self) -> list[str]:
        return terms(self.heading)

    def __str__(self) -> str:
        return repr(self.heading[:40]) if self.heading else f"column {self.position + 1}"


class SparseRow(dict[int, str]):
    """A JSON object's cells by position. It may hold two of ten thousand players' columns."""

    def __missing__(self, position: int) -> str:
        return ""


TableRow = tuple[str, ...] | SparseRow


class PackedRows(Packed[TableRow]):
    def _to_plain(self, items: list[TableRow]) -> list[Any]:
        return [row if isinstance(row, tuple) else dict(row) for row in items]

    def _from_plain(self, plain: list[Any]) -> list[TableRow]:
        return plain if isinstance(plain[0], tuple) else list(map(SparseRow, plain))


@dataclass
class ResultsTable:
    columns: list[Column]
    header_where: str
    rows: Sequence[TableRow]
    origins: Sequence[int | str]
    """Of each row: its number as a spreadsheet shows it, or words for its place in JSON."""
    decimal_mark: str = "."
    """The usual one with this table's delimiter."""
    shortest_row: tuple[int, str] | None = None
    """How many cells it had before it was filled up with blanks, and where it is."""
    nested: dict[int, str] = field(default_factory=dict)
    """Where each column that holds lists or objects first does so."""
    notes: list[str] = field(default_factory=list)

    def where(self, row: int) -> str:
        origin = self.origins[row]
        return origin if isinstance(origin, str) else f"row {origin}"

    def cells(self, column: Column | None) -> list[str]:
        """One for each row. A column that the file lacks is blank throughout."""
        return list(self.each_cell(column))

    def each_cell(self, column: Column | None) -> Iterator[str]:
        """The same, for a column that may have another text in every row, and so is costly."""
        if column is None:
            return itertools.repeat("", len(self.rows))
        return map(itemgetter(column.position), self.rows)

    def values(self, column: Column) -> set[str]:
        """Its distinct cells, but for the blank one."""
        return set(filter(None, self.each_cell(column)))

    def entries(self, row: int) -> Iterable[tuple[int, str]]:
        """A row's cells with their positions, in the order in which they were written."""
        cells = self.rows[row]
        return cells.items() if isinstance(cells, SparseRow) else enumerate(cells)

    def locate(self, cell: str, columns: Sequence[Column]) -> str:
        """Where one of the columns first holds this cell."""
        if not cell:  # which a JSON object need not have an entry for
            return self.where(self.cells(columns[0]).index(""))
        positions = {column.position: column for column in columns}
        row, column = next(
            (row, positions[position])
            for row in range(len(self.rows))
            for position, own in self.entries(row)
            if own == cell and position in positions
        )
        return f"{self.where(row)}, under {column}"

    def pass_over(self, unwanted: Sequence[bool], reason: str) -> None:
        """Drop these rows, and leave a note of it."""
        if not any(unwanted):
            return
        self.note_rows([row for row, drop in enumerate(unwanted) if drop], reason)
        wanted = [not drop for drop in unwanted]
        self.rows = PackedRows(itertools.compress(self.rows, wanted))
        self.origins = Packed(itertools.compress(self.origins, wanted))

    def note_rows(self, rows: Sequence[int], reason: str) -> None:
        """Say that these rows are not rated, and why."""
        if rows:
            others = f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
            self.notes.append(f"Passed over {self.where(rows[0])}{others}: {reason}.")
