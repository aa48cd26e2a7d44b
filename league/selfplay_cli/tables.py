"""Listings, as a table for people or JSON for programs."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from operator import attrgetter
from typing import Any

import click
from rich.console import Console
from rich.table import Table
from rich.text import Text

from selfplay_league.core.printable import printable
from selfplay_league.core.records import Record

Columns = Mapping[str, Callable[[Any], object]]


def fields(*names: str) -> Columns:
    return {name.replace("_", " "): attrgetter(name) for name in names}


def show(items: Sequence[Record], columns: Columns, as_json: bool, if_empty: str) -> None:
    if as_json:
        print_json(items)
    elif items:
        print_table(list(columns), [[cell(item) for cell in columns.values()] for item in items])
    else:
        click.echo(if_empty)


def print_json(items: Iterable[Record]) -> None:
    click.echo(json.dumps([item.model_dump(mode="json") for item in items], indent=2))


class Figure(float):
    """A number in the game's own score, which may be of any size."""

    @classmethod
    def of(cls, value: float | None) -> "Figure | None":
        return None if value is None else cls(value)

    def __str__(self) -> str:
        return f"{self:,.1f}" if abs(self) >= 100 else f"{self:z.3g}"


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False)
    for name, *cells in zip(header, *rows, strict=True):
        is_number = any(type(cell) in (int, float, Figure) for cell in cells)
        table.add_column(name, justify="right" if is_number else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(_text(cell)) for cell in row))  # Text, so that nothing is markup
    console = Console()
    if not console.is_terminal:
        console.width = 1000  # a row to a line, for grep
    with console.capture() as captured:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))


def _text(cell: object) -> str:
    match cell:
        case None:
            return "-"
        case bool():
            return "yes" if cell else "no"
        case Figure():
            return str(cell)
        case float():
            return f"{cell:,.2f}"
        case datetime():
            return cell.astimezone().strftime("%Y-%m-%d %H:%M:%S")
        case list():
            return ", ".join(map(_text, cell)) or "-"
    return printable(str(cell))
