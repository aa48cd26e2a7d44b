"""Commands about tokens."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from selfplay_cli import options
from selfplay_league.core.names import DEFAULT_CANDIDATE

if TYPE_CHECKING:
    from selfplay_league.client import Client


@click.group()
def token() -> None:
    """Create, list and revoke tokens and join keys."""


@token.command()
@click.argument("scope", type=click.Choice(["admin", "worker", "read", "submit", "join", "gate"]))
@click.option("--label", default="", help="A reminder of whose it is.")
@click.option("--league", help="For submit, join and gate: the one league that it reaches.")
@click.option("--player", help="The one player that it uploads as. Unset, for gate: candidate.")
@click.option("--daily-uploads", type=int, help="The quota, which a join key passes on. Unset: 10.")
@click.option("--max-entrants", type=int, help="For join: how many may join with it.")
@options.with_client
def create(client: "Client", **request: Any) -> None:
    """Print a new token. It cannot be shown again."""
    from selfplay_league.core.records import parse
    from selfplay_league.wire.fleet import TokenRequest

    if request["scope"] == "gate":
        request["player"] = request["player"] or DEFAULT_CANDIDATE
    click.echo(client.create_token(parse(TokenRequest, request, "token")).secret)


@token.command("list")
@options.as_json
@options.with_client
def list_tokens(client: "Client", as_json: bool) -> None:
    """List the tokens, without their secrets."""
    from selfplay_cli.tables import fields, show

    tokens = client.tokens()
    joined = Counter(each.joined_with for each in tokens if not each.revoked_at)
    columns = {
        **fields("id", "scope", "label", "league", "player", "daily_uploads", "revoked_at"),
        "joined": lambda key: key.max_entrants and f"{joined[key.id]} of {key.max_entrants}",
    }
    show(tokens, columns, as_json, "No tokens.")


@token.command()
@click.argument("id", type=options.POSITIVE, required=False)
@click.option("--league", help="In place of ID: all of that league's submit tokens and join keys.")
@options.with_client
def revoke(client: "Client", id: int | None, league: str | None) -> None:
    """Refuse a token from now on, or withdraw a join key."""
    if league and not id:
        name = client.league(league).name  # so that a typo is an error
        own = [each for each in client.tokens() if each.league == name and each.scope != "gate"]
        ids = [each.id for each in own if not each.revoked_at]
    elif id and not league:
        ids = [id]
    else:
        raise click.UsageError("give either a token's ID or --league")
    for each in ids:
        client.revoke_token(each)
    click.echo(f"Revoked token {id}." if id else f"Revoked {len(ids)} of {league}'s tokens.")
