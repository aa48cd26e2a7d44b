"""Commands about single matches."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from selfplay_cli import options
from selfplay_cli.interrupts import interrupt_message
from selfplay_league.core.errors import BadInput
from selfplay_league.core.user_files import write_bytes

if TYPE_CHECKING:
    from selfplay_league.client import Client
    from selfplay_league.wire.jobs import Replay

_output = click.option(
    "--output", "-o", type=options.PATH, help="Unset: N.replay.lzma, for match N or else job N."
)


@click.command()
@click.argument("league")
@click.argument("snapshots", nargs=-1, required=True)
@click.option("--task", help="Give every seat this task. A part of its name will do.")
@options.mode
@options.role
@options.seed
@_output
@options.with_client
def record(client: "Client", league: str, output: Path | None, **request: Any) -> None:
    """Play one unrated match among some snapshots, and save its replay."""
    _play(client, league, output, request)


@click.command()
@click.argument("match", type=options.POSITIVE)
@_output
@options.with_client
def replay(client: "Client", match: int, output: Path | None) -> None:
    """Play a match on record again. Exits 1, and says why, if its scores come out otherwise."""
    if client.own_token().scope == "submit":
        _replay_own(client, match, output)
        return
    result = _play(client, client.match(match).league, output, {"match": match})
    if not result.confirmed:
        raise BadInput(f"match {match} came out otherwise: {result.reason}")
    click.echo(f"Confirmed: match {match} came out the same.")


def _replay_own(client: "Client", match: int, output: Path | None) -> None:
    from selfplay_league.client.client import POLL_SECONDS
    from selfplay_league.wire.jobs import OPEN_STATES

    replay = client.ask_for_replay(match)
    if replay.state in OPEN_STATES:
        click.echo("Waiting for a worker to play it again.", err=True)
    with interrupt_message("Stopped waiting. Run this again to fetch the replay."):
        while replay.state in OPEN_STATES:
            time.sleep(POLL_SECONDS)
            replay = client.own_replay(match)
    if replay.state != "succeeded":
        raise BadInput(f"match {match} could not be played again; the organiser can see why")
    if replay.has_film:
        click.echo(f"Watch it at {client.url}/leagues/{replay.league}/matches/{match}")
    if replay.native:
        _save(client.own_replay_file(match), output, match)
    if not replay.confirmed:
        raise BadInput(f"match {match} came out otherwise; the organiser can see why")
    click.echo(f"Confirmed: match {match} came out the same.")


def _play(client: "Client", league: str, output: Path | None, request: dict[str, Any]) -> "Replay":
    from statistics import fmean

    from selfplay_cli import waiting
    from selfplay_cli.tables import print_table
    from selfplay_league.core.records import parse
    from selfplay_league.wire.jobs import Replay, ReplayRequest

    job = waiting.finished(client, league, parse(ReplayRequest, request, "replay"))
    result = job.result
    assert isinstance(result, Replay)
    rows = []
    for id in dict.fromkeys(result.lineup):
        own = [score for seat, score in enumerate(result.scores) if result.lineup[seat] == id]
        rows.append([client.snapshot(id).name, len(own), fmean(own)])
    print_table(["snapshot", "seats", "score"], rows)
    if result.native:
        _save(client.replay(job.id), output, request.get("match", job.id))
    return result


def _save(replay: bytes, output: Path | None, number: int) -> None:
    output = output or Path(f"{number}.replay.lzma")
    write_bytes(output, replay)
    click.echo(f"Saved {output}.")
