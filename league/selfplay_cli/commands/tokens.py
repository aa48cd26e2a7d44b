"""Commands about tokens."""

from typing import TYPE_CHECKING, Any

import click

from selfplay_cli import options

if TYPE_CHECKING:
    from selfplay_league.client import Client


@click.group()
def token() -> None:
    """Create, list and revoke tokens."""


@token.command()
@click.argument("scope", type=click.Choice(["admin", "worker", "read", "submit"]))
@click.option("--label", default="", help="A reminder of whose it is.")
@click.option("--league", help="For submit: the one league that it reaches.")
@click.option("--player", help="For submit: the one player that it uploads as.")
@click.option("--daily-uploads", type=int, help="For submit: its quota. Unset: 10.")
@options.with_client
def create(client: "Client", **request: Any) -> None:
    """Print a new token. It cannot be shown again."""
    from selfplay_league.core.records import parse
    from selfplay_league.wire.fleet import TokenRequest

    click.echo(client.create_token(parse(TokenRequest, request, "token")).secret)


@token.command("list")
@options.as_json
@options.with_client
def list_tokens(client: "Client", as_json: bool) -> None:
    """List the tokens, without their secrets."""
    from selfplay_cli.tables import fields, show

    columns = fields("id", "scope", "label", "league", "player", "daily_uploads", "revoked_at")
    show(client.tokens(), columns, as_json, "No tokens.")


@token.command()
@click.argument("id", type=options.POSITIVE, required=False)
@click.option("--league", help="In place of ID: all of that league's submit tokens.")
@options.with_client
def revoke(client: "Client", id: int | None, league: str | None) -> None:
    """Refuse a token from now on."""
    if league and not id:
        name = client.league(league).name  # so that a typo is an error
        ids = [each.id for each in client.tokens() if each.league == name and not each.revoked_at]
    elif id and not league:
        ids = [id]
    else:
        raise click.UsageError("give either a token's ID or --league")
    for each in ids:
        client.revoke_token(each)
    click.echo(f"Revoked token {id}." if id else f"Revoked {len(ids)} of {league}'s tokens.")
