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

from selfplay_league.core.leaderboard import Disagreement, FitStatus, SeatAdvantage, Standing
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


def show_leaderboard(
    standings: Sequence[Standing], as_json: bool = False, disagreement: Disagreement | None = None
) -> None:
    rating: Columns = {
        "elo": lambda row: round(row.elo),
        "95%": lambda row: f"{round(row.elo_low)} to {round(row.elo_high)}",
    }
    by_wins = fields("mu", "sigma")
    if any(row.margin is not None for row in standings):
        by_wins = {"elo": rating["elo"]}
        rating = {"margin": lambda row: Figure.of(row.margin), "95%": margin_interval}
    if any(row.weighted_score is not None for row in standings):
        by_wins = {"margin": rating["margin"], **by_wins}
        rating = BY_TASKS
    trained = ["steps"] if any(row.steps for row in standings) else []
    ways = {"plays": lambda row: row.plays or ""} if any(row.plays for row in standings) else {}
    columns = {
        **fields("rank", "name"),
        **ways,
        **rating,
        "ranks": lambda row: row.rank_low and f"{row.rank_low} to {row.rank_high}",
        **fields("p_best"),
        **by_wins,
        **({} if rating is BY_TASKS else fields("score")),
        **fields("matches", *trained),
        "": lambda row: row.caveat or "",
    }
    show(standings, columns, as_json, "Nothing is rated yet.")
    if disagreement:
        click.echo(f"\n{printable(disagreement.message)}", err=as_json)


def show_fit_status(status: FitStatus, as_json: bool) -> None:
    if status.message:
        click.echo(f"\n{printable(status.message)}", err=as_json)


class Figure(float):
    """A number in the game's own score, which may be of any size."""

    @classmethod
    def of(cls, value: float | None) -> "Figure | None":
        return None if value is None else cls(value)

    def __str__(self) -> str:
        return f"{self:,.1f}" if abs(self) >= 100 else f"{self + 0:.3g}"


def margin_interval(row: Standing | SeatAdvantage) -> str | None:
    if row.margin is None:
        return None
    return f"{Figure.of(row.margin_low)} to {Figure.of(row.margin_high)}"


def _weighted_interval(row: Standing) -> str | None:
    if row.weighted_score is None:
        return None
    return f"{row.weighted_score_low:.2f} to {row.weighted_score_high:.2f}"


BY_TASKS: Columns = {**fields("weighted_score"), "95%": _weighted_interval}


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
