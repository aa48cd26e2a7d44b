"""Commands that take results in, and give them out."""

import functools
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from selfplay_cli import options
from selfplay_league.core.errors import BadInput
from selfplay_league.core.printable import printable

if TYPE_CHECKING:
    from selfplay_league.client import Client
    from selfplay_league.core.leaderboard import Measure
    from selfplay_league.results.meanings import ColumnMeanings, FileReading
    from selfplay_league.wire.imports import FileInLeague, ImportPreview
    from selfplay_league.wire.leagues import Snapshot

_MOST_SHOWN = 12
_LAYOUTS = {
    "wide": "a column for each player",
    "long": "a row for each player of a match",
    "sides": "a row for each match",
}


def _columns_option(name: str, help: str) -> Any:
    return click.option(f"--{name}", multiple=True, metavar="COLUMNS", help=help)


def _column_option(name: str, help: str) -> Any:
    return click.option(f"--{name}", metavar="COLUMN", help=help)


def _with_columns(command: options.Command) -> options.Command:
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


@click.command("import")
@click.argument("league")
@click.argument("files", type=options.PATH, nargs=-1, required=True)
@click.option("--preview", is_flag=True, help="Say how the files would be read, and store nothing.")
@click.option("--again", is_flag=True, help="Add a file that may be a repeat.")
@options.measure
@options.as_json
@options.with_client
@_with_columns
def import_results(
    client: "Client",
    league: str,
    files: tuple[Path, ...],
    columns: "ColumnMeanings",
    preview: bool,
    again: bool,
    measure: "Measure | None",
    as_json: bool,
) -> None:
    """Rate matches played elsewhere, from JSON, JSON Lines or CSV. Creates LEAGUE if need be.

    If any file is refused, none is imported. Where the headings do not say what the columns mean,
    the options do.
    """
    from selfplay_league.core.records import parse
    from selfplay_league.core.user_files import read_bytes
    from selfplay_league.wire.leagues import LeagueRequest

    contents = {file: read_bytes(file) for file in files}
    exists = league in {each.name for each in client.leagues() if each.state != "rejected"}
    fields = {"name": league, "rating": {"measure": measure or "wins"}}
    request = None if exists else parse(LeagueRequest, fields, "import")
    if exists and measure and measure != client.league(league).settings.rating.measure:
        raise BadInput(
            f"{league} has another measure; leave out --measure, or first run "
            f"`selfplay retune {league} rating.measure={measure}`"
        )
    previews: dict[Path, ImportPreview] = {}
    # One file is stored whole or not at all. Anything more has to be tried first.
    if preview or request or len(contents) > 1:
        for file, data in contents.items():
            with _naming(file):
                previews[file] = client.preview_import(league, data, columns, again=again)
        _check_roles_agree(previews)
        if len(previews) > 1:
            _check_room(client.snapshots(league) if exists else [], previews)
    if preview:
        _show(previews, as_json)
        if not as_json:
            click.echo("This was a preview, so nothing was stored.")
        return

    if request:
        client.create_league(request)
    stored: dict[Path, FileInLeague] = {}
    try:
        for file, data in contents.items():
            with _naming(file):
                stored[file] = client.import_results(league, data, columns, again=again)
    finally:
        # Only now, or a pipe that closes early would end the import halfway.
        if request:
            click.echo(f"Created {league}, a league with no game.", err=as_json)
        _show(stored, as_json)


def _show(answers: Mapping[Path, "FileInLeague"], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps([answer.model_dump() for answer in answers.values()], indent=2))
        return
    for file, answer in answers.items():
        click.echo(_describe(file, answer, is_repeat=not answer.new))


@contextmanager
def _naming(file: Path) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{file}: {error}") from None


def _check_roles_agree(readings: Mapping[Path, "FileReading"]) -> None:
    with_roles = [file for file, reading in readings.items() if reading.roles]
    without = [file for file, reading in readings.items() if not reading.roles]
    if with_roles and without:
        raise BadInput(
            f"{with_roles[0]} names roles, and {without[0]} does not; give both a `role` column, "
            "or import them into different leagues"
        )


def _check_room(snapshots: Sequence["Snapshot"], previews: Mapping[Path, "ImportPreview"]) -> None:
    """Each file fits the league by itself. This takes them in turn, as the server will."""
    from selfplay_league.results.roster import in_league

    known = {(snapshot.role or "", snapshot.player) for snapshot in snapshots}
    for file, preview in previews.items():
        if preview.new:
            with _naming(file):
                known.update(in_league(preview.names, known).values())


def _describe(file: Path, reading: "FileReading", is_repeat: bool = False) -> str:
    matches = "1 match" if reading.matches == 1 else f"{reading.matches:,} matches"
    counts = f"{matches} among {reading.players:,} players"
    lines = [f"{file}: {counts}{', which the league had already' if is_repeat else ''}."]
    if reading.layout:
        read = [f"{meaning}: {_some(headings)}" for meaning, headings in reading.columns.items()]
        scores = [f"{player} {score:g}" for player, score in reading.first_match]
        lines.append(f"  Read as {_LAYOUTS[reading.layout]}, with {'; '.join(read)}")
        lines.append(f"  The first match: {_some(scores)}")
    if reading.ignored:
        lines.append(f"  Columns that were not read: {', '.join(reading.ignored)}")
    lines += [f"  {note}" for note in reading.notes]
    return "\n".join(map(printable, lines))


def _some(items: list[str]) -> str:
    shown = ", ".join(items[:_MOST_SHOWN])
    return shown if len(items) <= _MOST_SHOWN else f"{shown} and {len(items) - _MOST_SHOWN:,} more"


@click.command()
@click.argument("file", type=options.PATH)
@options.role
@click.option("--anchor", help="The player whose Elo is 0, or mean. Unset: random, if it played.")
@options.measure
@options.as_json
@_with_columns
def rate(
    file: Path,
    columns: "ColumnMeanings",
    role: str | None,
    anchor: str | None,
    measure: "Measure | None",
    as_json: bool,
) -> None:
    """Show the leaderboard of a file of results. Needs no server, and stores nothing."""
    from selfplay_cli.tables import show_leaderboard
    from selfplay_league.core.user_files import read_bytes
    from selfplay_league.results.rating import rate_rounds
    from selfplay_league.results.reading import read_results

    data = read_bytes(file)
    with _naming(file):
        results = read_results(data, columns)
        board = rate_rounds(results.rounds, role, anchor, measure or "wins")
    click.echo(_describe(file, results.reading), err=as_json)
    show_leaderboard(board.items, as_json, board.disagreement)


@click.command()
@click.argument("league")
@click.argument("what", type=click.Choice(["matches", "leaderboard"]))
@click.option("--format", type=click.Choice(["csv", "json"]), help="Unset: by the output, or csv.")
@click.option("--output", "-o", type=options.PATH, help="Unset: standard output.")
@options.role
@options.with_client
def export(
    client: "Client", league: str, what: Any, format: Any, output: Path | None, role: str | None
) -> None:
    """Write a league's matches, from which anyone can refit it, or its leaderboard."""
    import sys

    from selfplay_league.core.user_files import write_bytes

    format = format or ("json" if output and output.suffix.lower() == ".json" else "csv")
    data = client.export(league, what, format, role)
    if output:
        write_bytes(output, data)
        click.echo(f"Saved {output}.")
    else:
        sys.stdout.buffer.write(data)
