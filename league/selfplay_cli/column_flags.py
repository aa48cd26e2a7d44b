"""The flags that say what the columns of a file of results mean."""

import functools
from typing import Any

import click

from selfplay_cli import options


def _columns_option(name: str, help: str) -> Any:
    return click.option(f"--{name}", multiple=True, metavar="COLUMNS", help=help)


def _column_option(name: str, help: str) -> Any:
    return click.option(f"--{name}", metavar="COLUMN", help=help)


def with_columns(command: options.Command) -> options.Command:
    """Add the options that say what a file's columns mean, and pass them on as `columns`."""

    @functools.wraps(command)
    def gathered(*client: Any, **arguments: Any) -> None:
        from selfplay_league.results.meanings import ColumnMeanings

        said = {name: arguments.pop(name) for name in ColumnMeanings.model_fields}
        command(*client, columns=ColumnMeanings(**said), **arguments)

    return options.stacked(
        _columns_option("players", "Each side's name, like a,b, or the name in a player's row."),
        _columns_option("teams", "Each team's names, like a+b,c+d, or the team in a player's row."),
        _columns_option("scores", "Scores, in the sides' order. With no names, each is a player."),
        _column_option("winner", "Who won."),
        _columns_option("tallies", "The first side's wins, its losses and any draws."),
        _column_option("count", "How many times the result came about."),
        click.option(
            "--lower-is-better/--higher-is-better",
            default=None,
            help="Which score wins. Unset: the higher, except under a heading like rank.",
        ),
        _columns_option("match", "The match's label. Several make one together."),
        _column_option("date", "The match's date."),
        _column_option("rated", "False in rows that do not count."),
        _columns_option("ignore", "Passed over."),
    )(gathered)
