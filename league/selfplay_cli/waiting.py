"""Waiting on the server, and saying what for."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from statistics import fmean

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
from selfplay_league.core.errors import BadInput, SelfplayError, Throttled, Unavailable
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
    """Show its progress until it has succeeded."""
    with _showing_progress() as show:
        for job in client.watch(id):
            if job.open:
                show(job.progress.fraction, status(job))
    if job.state != "succeeded":
        raise SelfplayError(_failure(job))
    click.echo(status(job), err=True)
    return job


def follow_all(client: Client, jobs: Sequence[Job], doing: str) -> None:
    """Show their progress as one. If any fails, the others still run to their end."""
    known = {job.id: job for job in jobs}
    with _showing_progress() as show:
        for id in known:
            if not known[id].open:
                continue
            for watched in client.watch(id):
                # Two requests, however many jobs there are. `watch` sits out an outage.
                with suppress(Unavailable, Throttled):
                    for job in client.jobs(state="queued") + client.jobs(state="running"):
                        if job.id in known:
                            known[job.id] = job
                known[id] = watched
                fraction = fmean(job.progress.fraction for job in known.values())
                show(fraction, f"{fraction:4.0%}  {doing}  {_joint_status(list(known.values()))}")
    failed = [job for job in known.values() if job.state != "succeeded"]
    if failed:
        more = f" (and {len(failed) - 1} more did not succeed)" if failed[1:] else ""
        raise SelfplayError(f"in {failed[0].league}, {_failure(failed[0])}{more}")


def _joint_status(jobs: Sequence[Job]) -> str:
    left = [job for job in jobs if job.open]
    parts = []
    if steps := sum(job.progress.steps for job in jobs if job.kind == "train"):
        parts.append(f"{steps:,} steps")
    elif matches := sum(job.progress.matches for job in jobs):
        parts.append(f"{matches:,} matches")
    if left and all(job.waiting_for for job in left):
        parts.append(f"waiting for {left[0].waiting_for}")
    return "  ".join(parts)


def _failure(job: Job) -> str:
    return f"job {job.id} failed: {job.error}" if job.error else f"job {job.id} was cancelled"


@contextmanager
def _showing_progress() -> Iterator[Callable[[float, str], None]]:
    """A bar, or a line now and then where there is no terminal."""
    text = TextColumn("{task.description}", markup=False)
    printed = ""
    printed_at = -math.inf
    with progress_bar(BarColumn(bar_width=20), text) as bar:
        task = bar.add_task("", total=1)

        def show(fraction: float, line: str) -> None:
            nonlocal printed, printed_at
            bar.update(task, completed=fraction, description=line)
            due = time.monotonic() - printed_at > _SECONDS_BETWEEN_LINES
            if due and bar.disable and line != printed:
                click.echo(line, err=True)
                printed = line
                printed_at = time.monotonic()

        yield show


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
