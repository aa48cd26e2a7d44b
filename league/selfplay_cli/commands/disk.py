"""Commands that show what leagues take on disk, and delete them."""

from typing import TYPE_CHECKING

import click

from selfplay_cli import options
from selfplay_league.core.errors import BadInput
from selfplay_league.core.sizes import in_bytes

if TYPE_CHECKING:
    from selfplay_league.client import Client


@click.command()
@options.as_json
@options.with_client
def disk(client: "Client", as_json: bool) -> None:
    """Show what each league takes on disk, largest first."""
    from selfplay_cli.tables import Columns, fields, show

    columns: Columns = {
        **fields("league"),
        "total": lambda use: in_bytes(use.bytes),
        "files": lambda use: in_bytes(use.file_bytes),
        "of which shared": lambda use: in_bytes(use.shared_bytes),
        "matches": lambda use: in_bytes(use.matches.bytes),
        "jobs": lambda use: in_bytes(use.jobs.bytes),
        "logs": lambda use: in_bytes(use.logs.bytes),
        "metrics": lambda use: in_bytes(use.metrics.bytes),
        "other": lambda use: in_bytes(use.other.bytes),
    }
    show(client.disk_use(), columns, as_json, "No leagues yet. Make one with `selfplay create`.")


@click.command()
@click.argument("league")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@options.with_client
def delete(client: "Client", league: str, yes: bool) -> None:
    """Delete a league for good, with its snapshots, matches, jobs and tokens."""
    client.league(league)  # so that a typo is an error before any question
    if not yes:
        click.echo(_what_goes(client, league), err=True)
        try:
            answer = click.prompt("Type its name to delete it", "", show_default=False, err=True)
        except click.Abort:
            raise BadInput(f"{league} was not deleted; in a script, pass --yes") from None
        if answer.strip() != league:
            raise BadInput(f"{league} was not deleted, since that is not its name")
    client.delete_league(league)
    click.echo(f"Deleted {league}.")


def _what_goes(client: "Client", league: str) -> str:
    from selfplay_league.wire.jobs import OPEN_STATES

    uses = [use for use in client.disk_use() if use.league == league]
    tokens = [each for each in client.tokens() if each.league == league and not each.revoked_at]
    lines = [
        f"This deletes {league} at {client.url}, and cannot be undone.",
        f"  snapshots: {len(client.snapshots(league)):,}",
        f"  matches: {sum(use.matches.count for use in uses):,}",
        f"  open jobs: {sum(len(client.jobs(league, state)) for state in OPEN_STATES):,}",
        f"  tokens: {len(tokens):,}",
        f"  on disk: {in_bytes(sum(use.bytes - use.shared_bytes for use in uses))}",
    ]
    return "\n".join(lines)
