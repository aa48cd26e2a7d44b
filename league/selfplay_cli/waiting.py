"""Waiting on the server, and saying what for."""

import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from statistics import fmean

import click

from selfplay_cli.interrupts import interrupt_message
from selfplay_cli.progress import joint_status, showing_progress, status
from selfplay_league.client.client import POLL_SECONDS, Client
from selfplay_league.core.errors import BadInput, SelfplayError, Throttled, Unavailable
from selfplay_league.wire.jobs import A_FREE_WORKER, AnyRequest, Job
from selfplay_league.wire.leagues import League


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
    with showing_progress() as show:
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
    with showing_progress() as show:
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
                latest = list(known.values())
                fraction = fmean(job.progress.fraction for job in latest)
                show(fraction, f"{fraction:4.0%}  {doing}  {joint_status(latest)}")
    failed = [job for job in known.values() if job.state != "succeeded"]
    if failed:
        more = f" (and {len(failed) - 1} more did not succeed)" if len(failed) > 1 else ""
        raise SelfplayError(f"in {failed[0].league}, {_failure(failed[0])}{more}")


def _failure(job: Job) -> str:
    return f"job {job.id} failed: {job.error}" if job.error else f"job {job.id} was cancelled"


def described(client: Client, name: str) -> League:
    """Wait until a worker has loaded the league's game."""
    told = False
    while (league := client.league(name)).state == "pending":
        jobs = [job for job in client.jobs(name) if job.kind == "describe" and job.open]
        if not jobs:
            time.sleep(POLL_SECONDS)
            continue
        cause = jobs[0].waiting_for
        if not told and cause and cause != A_FREE_WORKER:
            click.echo(f"Waiting for {cause}.", err=True)
            told = True
        client.job(jobs[0].id, wait=1)
    if league.state == "rejected":
        raise BadInput(f"the league {name!r} was rejected: {league.reason}")
    return league
