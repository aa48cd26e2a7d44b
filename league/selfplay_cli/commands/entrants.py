"""Commands by which entrants help themselves."""

import click

from selfplay_cli import options


@click.command()
@click.argument("league")
@click.argument("player")
@click.option("--key", required=True, help="The join key that the organiser handed out.")
@options.url
def join(league: str, player: str, key: str, url: str | None) -> None:
    """Take a name in a league, and print your token. It cannot be shown again."""
    from selfplay_league.client import Client
    from selfplay_league.core.errors import BadInput

    if not key.strip():  # or the client would fall back on another token
        raise BadInput("--key is empty; give the join key that the organiser handed out")
    with Client(url, key) as client:
        token = client.join(league, player)
    click.echo(token.secret)
    click.echo(f"You are {player} in {league}. Keep this token, as SELFPLAY_TOKEN.", err=True)
