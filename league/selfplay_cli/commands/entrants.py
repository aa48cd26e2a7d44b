"""Commands by which entrants help themselves."""

from typing import TYPE_CHECKING

import click

from selfplay_cli import options
from selfplay_league.core.errors import BadInput

if TYPE_CHECKING:
    from selfplay_league.client import Client


@click.command()
@click.argument("league")
@click.argument("player")
@click.option("--key", required=True, help="The join key that the organiser handed out.")
@options.url
def join(league: str, player: str, key: str, url: str | None) -> None:
    """Take a name in a league, and print your token. It cannot be shown again."""
    from selfplay_league.client import Client

    if not key.strip():  # or the client would fall back on another token
        raise BadInput("--key is empty; give the join key that the organiser handed out")
    with Client(url, key) as client:
        token = client.join(league, player)
    click.echo(token.secret)
    click.echo(f"You are {player} in {league}. Keep this token, as SELFPLAY_TOKEN.", err=True)


_whose = click.option("--player", help="Whose. Unset: your token's.")


@click.command()
@click.argument("league")
@_whose
@options.as_json
@options.with_client
def status(client: "Client", league: str, player: str | None, as_json: bool) -> None:
    """Show the uploads and the time that you have left, and how your entries stand."""
    from selfplay_cli.entrant_tables import show_allowance, show_entries

    allowance = client.allowance(league, _player(client, player))
    if as_json:
        click.echo(allowance.model_dump_json(indent=2))
        return
    show_allowance(allowance)
    own = [each for each in client.snapshots(league) if each.player == allowance.player]
    roles = {each.role for each in own if each.state == "active"}
    show_entries(own, [row for role in roles for row in client.leaderboard(league, role)])


@click.command()
@click.argument("league")
@click.argument("snapshot", required=False)
@click.option("--forfeits", is_flag=True, help="Only those that you forfeited, with the reasons.")
@click.option("--last", type=click.IntRange(1, 1000), default=20, help="How many to show.")
@_whose
@options.role
@options.as_json
@options.with_client
def matches(
    client: "Client",
    league: str,
    snapshot: str | None,
    forfeits: bool,
    last: int,
    player: str | None,
    role: str | None,
    as_json: bool,
) -> None:
    """List your latest matches, or those of one SNAPSHOT. `selfplay replay` plays one again."""
    from selfplay_cli.entrant_tables import show_matches
    from selfplay_cli.lookup import find_snapshot

    id = None
    if snapshot:
        found = find_snapshot(client, snapshot, league, role)
        id = found.id
        player = found.player
    played = client.own_matches(league, _player(client, player), id, forfeited=forfeits, last=last)
    show_matches(played, forfeits, as_json)


@click.command()
@click.argument("league")
@click.argument("snapshot")
@options.role
@options.as_json
@options.with_client
def printed(client: "Client", league: str, snapshot: str, role: str | None, as_json: bool) -> None:
    """Show what the source of one of your snapshots printed, in its trial and lately."""
    from selfplay_cli.entrant_tables import show_printouts
    from selfplay_cli.lookup import find_snapshot

    found = find_snapshot(client, snapshot, league, role)
    show_printouts(client.printouts(found.id), found.name, as_json)


def _player(client: "Client", named: str | None) -> str:
    player = named or client.own_token().player
    if not player:
        raise BadInput("this token is no entrant's, so name one with --player")
    return player
