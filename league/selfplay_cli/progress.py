"""How far jobs have come, in words and as a bar."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

import click
from rich.console import Console
from rich.progress import BarColumn, Progress, ProgressColumn, TextColumn

from selfplay_league.wire.jobs import Job

_SECONDS_BETWEEN_LINES = 5


@contextmanager
def showing_progress() -> Iterator[Callable[[float, str], None]]:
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


def joint_status(jobs: Sequence[Job]) -> str:
    left = [job for job in jobs if job.open]
    parts = []
    if steps := sum(job.progress.steps for job in jobs if job.kind == "train"):
        parts.append(f"{steps:,} steps")
    elif matches := sum(job.progress.matches for job in jobs):
        parts.append(f"{matches:,} matches")
    if left and all(job.waiting_for for job in left):
        parts.append(f"waiting for {left[0].waiting_for}")
    return "  ".join(parts)
