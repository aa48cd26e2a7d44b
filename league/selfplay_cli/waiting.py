"""Waiting on the server, and saying what for."""

import math
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager
from datetime import timedelta
from pathlib import Path

import click
from rich.console import Console
from rich.progress import (
    BarColumn,
    DownloadColumn,
    Progress,
    ProgressColumn,
    TextColumn,
    TransferSpeedColumn,
)

from selfplay_cli.interrupts import interrupt_message
from selfplay_league.checkpoints.uploads.options import read_options
from selfplay_league.client.client import POLL_SECONDS, Client
from selfplay_league.core.errors import BadInput, SelfplayError
from selfplay_league.wire.jobs import AnyRequest, Job
from selfplay_league.wire.leagues import League, Snapshot

_SECONDS_BETWEEN_LINES = 5


def start(client: Client, league: str, request: AnyRequest) -> int:
    job = client.start(league, request)
    click.echo(f"Started job {job.id}.")
    return job.id


def follow_and_report(client: Client, id: int) -> None:
    """Follow a job, and say what it left."""
    with _leaving(id):
        job = follow(client, id)
    took = f" with {client.snapshot(job.snapshot).name}" if job.snapshot else ""
    click.echo(f"Job {id} succeeded{took}.")
    if job.kind == "train" and not job.snapshot:
        click.echo(f"{job.player} was reset too lately for a snapshot. Its next job trains it on.")


def finished(client: Client, league: str, request: AnyRequest) -> Job:
    """Start a job and follow it. Nothing goes to standard output, which is for its result."""
    job = client.start(league, request)
    with _leaving(job.id):
        return follow(client, job.id)


def _leaving(id: int) -> AbstractContextManager[None]:
    return interrupt_message(f"Job {id} goes on. To end it: selfplay jobs cancel {id}")


def follow(client: Client, id: int) -> Job:
    """Show a bar, or a line now and then where there is no terminal, until the job succeeds."""
    text = TextColumn("{task.description}", markup=False)
    with progress_bar(BarColumn(bar_width=20), text) as bar:
        task = bar.add_task("", total=1)
        printed = ""
        printed_at = -math.inf
        for job in client.watch(id):
            line = status(job)
            bar.update(task, completed=job.progress.fraction, description=line)
            due = time.monotonic() - printed_at > _SECONDS_BETWEEN_LINES
            if job.open and due and bar.disable and line != printed:
                click.echo(line, err=True)
                printed = line
                printed_at = time.monotonic()
    if job.state != "succeeded":
        raise SelfplayError(
            f"job {id} failed: {job.error}" if job.error else f"job {id} was cancelled"
        )
    click.echo(status(job), err=True)
    return job


def upload(
    client: Client,
    league: str,
    player: str,
    file: Path,
    role: str | None,
    flags: Mapping[str, str | None],
    again: bool = False,
    candidate: bool = False,
) -> Snapshot:
    """`flags` are those of `upload_options`."""
    stated, normaliser = read_options(flags)
    with progress_bar(BarColumn(), DownloadColumn(), TransferSpeedColumn()) as bar:
        task = bar.add_task("")

        def advance(sent: int, size: int) -> None:
            bar.update(task, completed=sent, total=size)

        return client.submit(
            league,
            player,
            file,
            role,
            stated,
            normaliser,
            advance,
            again=again,
            candidate=candidate,
        )


def progress_bar(*columns: ProgressColumn) -> Progress:
    """On standard error, and only if that is a terminal."""
    console = Console(stderr=True)
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


def status(job: Job) -> str:
    done = job.progress
    parts = [f"{done.fraction:4.0%}"]
    if job.kind in ("train", "exploit") and done.seconds:
        parts += [f"{done.steps:,} steps", f"{done.steps / done.seconds:,.0f}/s"]
        if job.open and done.fraction:
            left = done.seconds * (1 - done.fraction) / done.fraction
            parts.append(f"{timedelta(seconds=round(min(left, 1e9)))} left")
        if done.mean_return is not None:
            parts.append(f"return {done.mean_return:.2f}")
    elif done.matches:
        noun = "matches" if done.matches > 1 else "match"
        parts.append(f"{done.matches:,} {noun}")
    if job.waiting_for:
        parts.append(f"waiting for {job.waiting_for}")
    elif job.state == "running" and len(parts) == 1:
        parts.append("starting")
    return "  ".join(parts)


def described(client: Client, name: str) -> League:
    """Wait until a worker has loaded the league's game."""
    told = False
    while (league := client.league(name)).state == "pending":
        waits = [job.waiting_for for job in client.jobs(name, "queued") if job.kind == "describe"]
        if not told and waits and waits[0] != "a free worker":
            click.echo(f"Waiting for {waits[0]}.", err=True)
            told = True
        time.sleep(POLL_SECONDS)
    if league.state == "rejected":
        raise BadInput(f"the league {name!r} was rejected: {league.reason}")
    return league
