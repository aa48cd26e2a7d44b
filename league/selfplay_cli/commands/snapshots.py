"""Commands about checkpoints and snapshots."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from selfplay_cli import options
from selfplay_cli.interrupts import interrupt_message
from selfplay_cli.text import one_line, printable_lines
from selfplay_cli.upload_flags import upload_options
from selfplay_league.core.errors import BadInput, Conflict
from selfplay_league.core.user_files import write_bytes

if TYPE_CHECKING:
    from selfplay_league.client import Client
    from selfplay_league.wire.leagues import Snapshot


@click.command()
@click.argument("league")
@click.argument("player")
@click.argument("file", type=options.PATH)
@click.option("--again", is_flag=True, help="Go back to a file that was sent before.")
@options.role
@upload_options
@options.detach
@options.with_client
def submit(
    client: "Client",
    league: str,
    player: str,
    file: Path,
    again: bool,
    role: str | None,
    detach: bool,
    **flags: str | None,
) -> None:
    """Upload a checkpoint, and wait for its trial. Exits 1 if it is rejected."""
    from selfplay_cli.uploading import upload

    snapshot = upload(client, league, player, file, role, flags, again)
    if snapshot.state in ("active", "retired"):
        _refuse_if_replaced(client, snapshot)
    click.echo(f"Uploaded as {snapshot.name}.")
    _await_trial(client, snapshot, detach)


@click.command()
@click.argument("league")
@click.argument("snapshot")
@click.argument("plays")
@click.option("--player", help="The entrant to enter it under. Unset: such as main-greedy.")
@options.role
@options.detach
@options.with_client
def variant(
    client: "Client",
    league: str,
    snapshot: str,
    plays: str,
    player: str | None,
    role: str | None,
    detach: bool,
) -> None:
    """Enter a snapshot's weights again, as sampling, greedy, or a search like search-400."""
    from selfplay_cli.lookup import find_snapshot

    original = find_snapshot(client, snapshot, league, role)
    entered = client.enter_variant(original.id, plays, player)
    click.echo(f"Entered the weights of {original.name} as {entered.name}.")
    _await_trial(client, entered, detach)


def _await_trial(client: "Client", snapshot: "Snapshot", detach: bool) -> None:
    from selfplay_league.client.client import POLL_SECONDS

    league = snapshot.league
    with interrupt_message(
        f"Stopped waiting. `selfplay snapshots {league}` will show the outcome."
    ):
        while snapshot.state == "pending" and not detach:
            time.sleep(POLL_SECONDS)
            snapshot = client.snapshot(snapshot.id)
            if snapshot.state == "pending" and snapshot.set_aside:
                raise Conflict(f"{snapshot.name} waits, since {snapshot.set_aside}; send it again")
    if snapshot.state == "rejected":
        raise BadInput(snapshot.fate)
    click.echo(f"{snapshot.name} is {snapshot.state}.")
    for note in snapshot.notes:
        click.echo(printable_lines(f"Note: {note}"))


def _refuse_if_replaced(client: "Client", known: "Snapshot") -> None:
    from selfplay_cli.lookup import in_play

    newest = in_play(client.snapshots(known.league), known.player).get((known.league, known.role))
    if not newest or newest.id != known.id:
        now = f"{newest.name} has taken its place" if newest else "is retired"
        raise BadInput(f"this file is already {known.name}, and {now}; --again goes back to it")


@click.command()
@click.argument("league")
@options.as_json
@options.with_client
def snapshots(client: "Client", league: str, as_json: bool) -> None:
    """List a league's snapshots, and how much each has played in frozen seats."""
    from selfplay_cli.tables import fields, show

    columns = {
        **fields("id", "name", "role", "state"),
        "digest": lambda snapshot: snapshot.digest and snapshot.digest[:8],
        **fields("plays", "steps", "frozen_seats", "frozen_steps", "forfeits"),
        "reason": lambda snapshot: one_line(snapshot.reason or snapshot.last_forfeit),
    }
    show(client.snapshots(league), columns, as_json, "No snapshots yet.")


@click.command()
@click.argument("league")
@click.argument("snapshot")
@click.option("--output", "-o", type=options.PATH, help="Unset: the snapshot's name.")
@click.option("--state-dict", is_flag=True, help="As a plain torch state dict.")
@click.option("--onnx", is_flag=True, help="As a model that onnxruntime runs alone.")
@click.option("--plugin", help="With either, the plugin that has its network, if one does.")
@options.role
@options.with_client_or_folder
def download(
    client: "Client",
    league: str,
    snapshot: str,
    output: Path | None,
    state_dict: bool,
    onnx: bool,
    plugin: str | None,
    role: str | None,
) -> None:
    """Save the checkpoint of a snapshot, named like main@12, or best for the leader."""
    from selfplay_cli.lookup import find_snapshot

    if state_dict and onnx:
        raise click.UsageError("--state-dict and --onnx are two formats; choose one")
    found = find_snapshot(client, snapshot, league, role)
    data = client.checkpoint(found.id)
    suffix = "safetensors"
    description = None
    try:
        if state_dict:
            from selfplay_cli.exporting import as_state_dict

            suffix = "pt"
            data = as_state_dict(data, plugin)
        elif onnx:
            from selfplay_cli.exporting import as_onnx

            suffix = "onnx"
            data, description = as_onnx(data, plugin)
    except BadInput as error:
        raise BadInput(f"{found.name}: {error}") from None
    output = output or Path(f"{found.name}.{suffix}")
    write_bytes(output, data)
    click.echo(f"Saved {output}.")
    if description:
        click.echo(printable_lines(description))


@click.command()
@click.argument("league")
@click.argument("snapshot")
@options.role
@options.with_client
def retire(client: "Client", league: str, snapshot: str, role: str | None) -> None:
    """Take a snapshot out of the menagerie and off the leaderboard."""
    from selfplay_cli.lookup import find_snapshot

    found = find_snapshot(client, snapshot, league, role)
    retired = client.retire(found.id)
    click.echo(f"Retired {retired.name}.")
