"""Waiting on the server, and saying what for."""

import math
import time
from datetime import timedelta

import click
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from selfplay_league.client.client import POLL_SECONDS, Client
from selfplay_league.errors import BadInput, SelfplayError
from selfplay_league.wire.jobs import Job
from selfplay_league.wire.leagues import League

_SECONDS_BETWEEN_LINES = 5


def follow(client: Client, id: int) -> Job:
    """Show a bar, or a line now and then where there is no terminal, until the job succeeds."""
    console = Console(stderr=True)
    columns = BarColumn(bar_width=20), TextColumn("{task.description}", markup=False)
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task, printed_at = bar.add_task("", total=1), -math.inf
        for job in client.watch(id):
            bar.update(task, completed=job.progress.fraction, description=status(job))
            due = time.monotonic() - printed_at > _SECONDS_BETWEEN_LINES
            if job.open and due and not console.is_terminal:
                click.echo(status(job), err=True)
                printed_at = time.monotonic()
    if job.state != "succeeded":
        raise SelfplayError(
            f"job {id} failed: {job.error}" if job.error else f"job {id} was cancelled"
        )
    click.echo(status(job), err=True)
    return job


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
        parts.append(f"{done.matches:,} matches")
    if job.waiting_for:
        parts.append(f"waiting for {job.waiting_for}")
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
