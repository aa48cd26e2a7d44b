"""Commands about a competition's final."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from selfplay_cli import options
from selfplay_league.core.errors import BadInput
from selfplay_league.core.printable import printable
from selfplay_league.core.user_files import read_bytes, write_bytes

if TYPE_CHECKING:
    from selfplay_league.client import Client

_league = click.argument("league")
_version = click.option("--version", type=options.POSITIVE, help="Unset: the newest.")
_reason = click.option("--reason", required=True, help="It is shown with the final's table.")


@click.group()
def final() -> None:
    """See, steer and check the final that follows a league's competition.deadline."""


@final.command()
@_league
@options.role
@_version
@options.as_json
@options.with_client
def show(
    client: "Client", league: str, role: str | None, version: int | None, as_json: bool
) -> None:
    """Show its state and its table, or before the deadline the entries that you may see."""
    from selfplay_cli.final_tables import show_final

    found = client.final(league, role, version)
    if as_json:
        click.echo(found.model_dump_json(indent=2))
    else:
        show_final(found)


@final.command()
@_league
@click.argument("entry")
@options.role
@options.with_client
def choose(client: "Client", league: str, entry: str, role: str | None) -> None:
    """Enter an upload like ada@3. A player's name alone goes back to its newest good upload."""
    from selfplay_cli.lookup import find_snapshot

    if "@" in entry:
        snapshot = find_snapshot(client, entry, league, role)
        client.choose_entry(league, snapshot.player, snapshot.id)
        click.echo(f"{snapshot.name} is the entry of {snapshot.player}, whatever it uploads later.")
    else:
        client.choose_entry(league, entry, None, role)
        click.echo(f"The entry of {entry} is its newest good upload.")


@final.command()
@_league
@click.argument("file", type=options.PATH)
@options.with_client
def tasks(client: "Client", league: str, file: Path) -> None:
    """Check a curriculum, and keep its held-out tasks for the final alone."""
    from selfplay_cli.commands.curricula import read_checked

    client.seal_tasks(league, read_checked(file, client.league(league)).to_bytes())
    click.echo(f"The final of {league} will deal the held-out tasks of {file}.")


@final.command()
@_league
@options.with_client
def publish(client: "Client", league: str) -> None:
    """Show a hidden final to all who may read the league."""
    client.retune(league, {"competition": {"hidden": False}})
    click.echo(f"All who may read {league} can see its final.")


@final.command()
@_league
@click.argument("player")
@_reason
@options.with_client
def disqualify(client: "Client", league: str, player: str, reason: str) -> None:
    """Take an entrant out. A final that has started gets a new version, and keeps the old."""
    client.disqualify(league, player, reason)
    click.echo(f"{player} is disqualified from {league}.")


@final.command()
@_league
@click.argument("player")
@_reason
@options.with_client
def reinstate(client: "Client", league: str, player: str, reason: str) -> None:
    """Bring back an entrant that was disqualified or withdrawn, in a new version."""
    client.reinstate(league, player, reason)
    click.echo(f"{player} is back in {league}.")


@final.command()
@_league
@options.role
@_version
@click.option("--output", "-o", type=options.PATH, help="Unset: LEAGUE-final.json.")
@options.with_client
def export(
    client: "Client", league: str, role: str | None, version: int | None, output: Path | None
) -> None:
    """Save a finished final's rules, digests, seeds, matches and table."""

    path = output or Path(f"{league}-final.json")
    write_bytes(path, client.export_final(league, role, version))
    click.echo(f"Wrote {path}. `selfplay final recount` checks it.")


@final.command()
@click.argument("file", type=options.PATH)
@options.as_json
def recount(file: Path, as_json: bool) -> None:
    """Work out the table from an export, with no server. Exits 1 if the export's own differs."""
    from selfplay_cli.final_tables import show_table
    from selfplay_league.results import final_exports

    exported = final_exports.read_export(read_bytes(file), str(file))
    table = final_exports.recount(exported)
    if as_json:
        click.echo(table.model_dump_json(indent=2))
    else:
        show_table(table, is_done=True)
    if difference := next(final_exports.differences(exported.table, table), None):
        raise BadInput(printable(f"the table in {file} is not that of its rounds: {difference}"))
    click.echo(
        f"\nThe table in {file} follows from its {len(exported.rounds):,} rounds.", err=as_json
    )
