"""A league's leaderboards, of which it has one for each role."""

import json

import click

from selfplay_cli.rating_tables import show_leaderboard
from selfplay_league.client import Client
from selfplay_league.core.printable import printable


def show_leaderboards(
    client: Client,
    league: str,
    role: str | None = None,
    retired: bool = False,
    as_json: bool = False,
) -> None:
    """Of several roles, each table stands under its role's name, and each row of JSON has it."""
    roles = [role] if role else client.roles(league)
    # Release 0.1.0 stored rows with a blank role beside named ones. No name picks those.
    if len(roles) < 2 or "" in roles:
        _show_one(client, league, role, retired, as_json)
    elif as_json:
        _show_all_as_json(client, league, roles, retired)
    else:
        for place, each in enumerate(roles):
            click.echo(("\n" if place else "") + printable(each))
            _show_one(client, league, each, retired, as_json=False)


def _show_one(client: Client, league: str, role: str | None, retired: bool, as_json: bool) -> None:
    standings = client.leaderboard(league, role, retired)
    show_leaderboard(standings, as_json, client.disagreement(league, role))
    _show_fit_status(client, league, role, as_json)


def _show_all_as_json(client: Client, league: str, roles: list[str], retired: bool) -> None:
    rows = []
    for role in roles:
        for standing in client.leaderboard(league, role, retired):
            rows.append({"role": role, **standing.model_dump(mode="json")})
        _show_fit_status(client, league, role, as_json=True)
    click.echo(json.dumps(rows, indent=2))


def _show_fit_status(client: Client, league: str, role: str | None, as_json: bool) -> None:
    if message := client.fit_status(league, role).message:
        click.echo(f"\n{printable(message)}", err=as_json)
