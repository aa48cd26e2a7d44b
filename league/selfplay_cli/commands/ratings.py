"""Commands about ratings, and the results behind them."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from selfplay_cli import options
from selfplay_league.core.printable import printable

if TYPE_CHECKING:
    from selfplay_league.client import Client


@click.command()
@click.argument("league")
@options.role
@click.option("--retired", is_flag=True, help="Include retired snapshots.")
@options.as_json
@options.with_client
def leaderboard(
    client: "Client", league: str, role: str | None, retired: bool, as_json: bool
) -> None:
    """Show a league's snapshots, best first."""
    from selfplay_cli.tables import show_leaderboard

    show_leaderboard(client.leaderboard(league, role, retired), as_json)


@click.command()
@click.argument("league")
@click.option("--matches", type=int, default=200, help="How many to play.")
@options.mode
@click.option("--snapshot", "snapshots", multiple=True, help="Only these play. May be repeated.")
@options.role
@options.seed
@options.detach
@options.with_client
def evaluate(client: "Client", league: str, detach: bool, **request: Any) -> None:
    """Play more rated matches, where they teach most."""
    from selfplay_cli import waiting
    from selfplay_league.core.records import parse
    from selfplay_league.wire.jobs import EvaluateRequest

    job = waiting.start(client, league, parse(EvaluateRequest, request, "evaluate"))
    if not detach:
        waiting.follow_and_report(client, job)


@click.command()
@click.argument("league")
@options.role
@options.as_json
@options.with_client
def analyse(client: "Client", league: str, role: str | None, as_json: bool) -> None:
    """Show who beats whom, the Nash mixture, cycles, and what each seat is worth."""
    from selfplay_cli.analysis_tables import show_analysis

    analysis = client.analysis(league, role)
    if as_json:
        click.echo(analysis.model_dump_json(indent=2))
    else:
        show_analysis(analysis)


@click.command("import")
@click.argument("league")
@click.argument("files", type=options.PATH, nargs=-1, required=True)
@options.with_client
def import_results(client: "Client", league: str, files: tuple[Path, ...]) -> None:
    """Rate matches played elsewhere, from JSON, JSON Lines or CSV. Creates LEAGUE if need be.

    If any file is broken, none is imported.
    """
    from selfplay_league.core.errors import BadInput
    from selfplay_league.core.records import parse
    from selfplay_league.core.user_files import read_bytes
    from selfplay_league.results.reading import read_results
    from selfplay_league.wire.leagues import LeagueRequest

    contents = {file: read_bytes(file) for file in files}
    for file, data in contents.items():
        try:
            read_results(data)
        except BadInput as error:
            raise BadInput(f"{file}: {error}") from None
    if league not in {each.name for each in client.leagues() if each.state != "rejected"}:
        client.create_league(parse(LeagueRequest, {"name": league}, "import"))
        click.echo(f"Created {league}, a league with no game.")
    for file, data in contents.items():
        done = client.import_results(league, data)
        counts = f"{done.matches:,} matches among {done.players:,} players"
        click.echo(f"{file}: {counts}{'' if done.new else ', which the league had already'}.")
        if done.ignored:
            click.echo(printable(f"Columns that were not read: {', '.join(done.ignored)}"))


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
