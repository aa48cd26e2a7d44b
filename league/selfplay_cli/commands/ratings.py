"""Commands about ratings."""

from typing import TYPE_CHECKING, Any

import click

from selfplay_cli import options

if TYPE_CHECKING:
    from selfplay_league.client import Client


@click.command()
@click.argument("league")
@options.role
@click.option("--retired", is_flag=True, help="Include retired snapshots.")
@options.as_json
@options.with_client_or_folder
def leaderboard(
    client: "Client", league: str, role: str | None, retired: bool, as_json: bool
) -> None:
    """Show a league's snapshots, best first, for each of its roles unless one is named."""
    from selfplay_cli.leaderboards import show_leaderboards

    show_leaderboards(client, league, role, retired, as_json)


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
