"""Listings, as a table for people or JSON for programs."""

import json
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from operator import attrgetter
from typing import Any

import click
from rich.console import Console
from rich.table import Table
from rich.text import Text

from selfplay_league.core.leaderboard import Standing
from selfplay_league.core.printable import printable
from selfplay_league.core.records import Record

Columns = Mapping[str, Callable[[Any], object]]


def fields(*names: str) -> Columns:
    return {name.replace("_", " "): attrgetter(name) for name in names}


def show(items: Sequence[Record], columns: Columns, as_json: bool, if_empty: str) -> None:
    if as_json:
        click.echo(json.dumps([item.model_dump(mode="json") for item in items], indent=2))
    elif items:
        print_table(list(columns), [[cell(item) for cell in columns.values()] for item in items])
    else:
        click.echo(if_empty)


def show_leaderboard(standings: Sequence[Standing], as_json: bool = False) -> None:
    trained = ["steps"] if any(row.steps for row in standings) else []
    columns = {
        **fields("rank", "name"),
        "elo": lambda row: round(row.elo),
        "95%": lambda row: f"{round(row.elo_low)} to {round(row.elo_high)}",
        "ranks": lambda row: row.rank_low and f"{row.rank_low} to {row.rank_high}",
        **fields("p_best", "mu", "sigma", "score", "matches", *trained),
        "": lambda row: row.caveat or "",
    }
    show(standings, columns, as_json, "Nothing is rated yet.")


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False)
    for name, *cells in zip(header, *rows, strict=True):
        is_number = any(type(cell) in (int, float) for cell in cells)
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
        case float():
            return f"{cell:,.2f}"
        case datetime():
            return cell.astimezone().strftime("%Y-%m-%d %H:%M:%S")
        case list():
            return ", ".join(map(_text, cell)) or "-"
    return printable(str(cell))
