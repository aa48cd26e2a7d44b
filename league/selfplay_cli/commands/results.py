"""Commands that take results in, and give them out."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from selfplay_cli import options
from selfplay_cli.column_flags import with_columns
from selfplay_league.core.errors import BadInput
from selfplay_league.core.user_files import read_bytes, write_bytes

if TYPE_CHECKING:
    from selfplay_league.client import Client
    from selfplay_league.core.leaderboard import Measure
    from selfplay_league.results.meanings import ColumnMeanings
    from selfplay_league.wire.imports import FileInLeague, ImportPreview


@click.command("import")
@click.argument("league")
@click.argument("files", type=options.PATH, nargs=-1, required=True)
@click.option("--preview", is_flag=True, help="Say how the files would be read, and store nothing.")
@click.option("--again", is_flag=True, help="Add a file that may be a repeat.")
@options.measure
@options.as_json
@options.with_client
@with_columns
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
    from selfplay_cli import result_files
    from selfplay_league.core.records import parse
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
            with result_files.naming(file):
                previews[file] = client.preview_import(league, data, columns, again=again)
        result_files.check_roles_agree(previews)
        if len(previews) > 1:
            result_files.check_room(client.snapshots(league) if exists else [], previews)
    if preview:
        result_files.show(previews, as_json)
        if not as_json:
            click.echo("This was a preview, so nothing was stored.")
        return

    if request:
        client.create_league(request)
    stored: dict[Path, FileInLeague] = {}
    try:
        for file, data in contents.items():
            with result_files.naming(file):
                stored[file] = client.import_results(league, data, columns, again=again)
    finally:
        # Only now, or a pipe that closes early would end the import halfway.
        if request:
            click.echo(f"Created {league}, a league with no game.", err=as_json)
        result_files.show(stored, as_json)


@click.command()
@click.argument("file", type=options.PATH)
@options.role
@click.option("--anchor", help="The player whose Elo is 0, or mean. Unset: random, if it played.")
@options.measure
@options.as_json
@with_columns
def rate(
    file: Path,
    columns: "ColumnMeanings",
    role: str | None,
    anchor: str | None,
    measure: "Measure | None",
    as_json: bool,
) -> None:
    """Show the leaderboard of a file of results. Needs no server, and stores nothing."""
    from selfplay_cli import result_files
    from selfplay_cli.rating_tables import show_leaderboard
    from selfplay_league.results.rating import rate_rounds
    from selfplay_league.results.reading import read_results

    data = read_bytes(file)
    with result_files.naming(file):
        results = read_results(data, columns)
        board = rate_rounds(results.rounds, role, anchor, measure or "wins")
    click.echo(result_files.describe(file, results.reading), err=as_json)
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

    format = format or ("json" if output and output.suffix.lower() == ".json" else "csv")
    data = client.export(league, what, format, role)
    if output:
        write_bytes(output, data)
        click.echo(f"Saved {output}.")
    else:
        sys.stdout.buffer.write(data)
