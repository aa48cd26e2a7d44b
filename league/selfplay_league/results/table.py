"""A file as rows under headings, before anything is known of what they mean."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from selfplay_league.results.headings import terms, word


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


@dataclass
class ResultsTable:
    columns: list[Column]
    header_where: str
    rows: Sequence[tuple[str, ...] | SparseRow]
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
        if column is None:
            return [""] * len(self.rows)
        position = column.position
        return [row[position] for row in self.rows]

    def values(self, column: Column) -> set[str]:
        """Its distinct cells, but for the blank one."""
        return set(self.cells(column)) - {""}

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
        self.rows = list(itertools.compress(self.rows, wanted))
        self.origins = list(itertools.compress(self.origins, wanted))

    def note_rows(self, rows: Sequence[int], reason: str) -> None:
        """Say that these rows are not rated, and why."""
        if rows:
            others = f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
            self.notes.append(f"Passed over {self.where(rows[0])}{others}: {reason}.")
