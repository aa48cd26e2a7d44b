"""Commands about leagues."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from selfplay_cli import options
from selfplay_cli.interrupts import farewell

if TYPE_CHECKING:
    from selfplay_league.client import Client


@click.command()
@click.argument("file", type=options.PATH)
@options.detach
@options.with_client
def create(client: "Client", file: Path, detach: bool) -> None:
    """Create a league from a TOML file. `selfplay settings` lists what it may hold."""
    from selfplay_cli import waiting
    from selfplay_league.league_file import read_league_file

    league = client.create_league(read_league_file(file))
    if not detach:
        with farewell(f"Stopped waiting. {league.name} is created, and waits for a worker."):
            waiting.described(client, league.name)
    verb = "run" if league.settings.learners else "train"
    then = f"{verb} {league.name}" if league.game else f"import {league.name} FILE"
    click.echo(
        f"Created {league.name}{'' if league.game else ', with no game'}. Next: selfplay {then}"
    )


@click.command()
def settings() -> None:
    """List every setting of a league file, with its default."""
    from selfplay_cli.tables import print_table
    from selfplay_league.league_file import list_settings

    print_table(["setting", "default", "help"], list(list_settings()))


@click.command()
@options.as_json
@options.with_client
def leagues(client: "Client", as_json: bool) -> None:
    """List the leagues."""
    from selfplay_cli.tables import fields, show

    columns = fields("name", "game", "state", "public", "reason")
    show(client.leagues(), columns, as_json, "No leagues yet. Make one with `selfplay create`.")


@click.command()
@click.argument("league")
@click.option("--undo", is_flag=True, help="Ask for a token again.")
@options.with_client
def publish(client: "Client", league: str, undo: bool) -> None:
    """Let anyone read a league's leaderboard without a token."""
    client.publish(league, not undo)
    address = f"{client.url}/v1/leagues/{league}/leaderboard"
    click.echo(f"{address} {'needs a token' if undo else 'is public'}.")


COMMANDS = [create, settings, leagues, publish]
