"""What a program asks a server, to learn how far its last run got."""

from selfplay_league.client.client import Client
from selfplay_league.core.errors import NotFound
from selfplay_league.wire.jobs import Job
from selfplay_league.wire.leagues import League


def find_league(client: Client, name: str) -> League | None:
    """None if the name is free, as that of a rejected league is."""
    try:
        league = client.league(name)
    except NotFound:
        return None
    return None if league.state == "rejected" else league


def jobs_for_new_snapshots(client: Client, league: str) -> list[Job]:
    """The open jobs that admit, gate or place a snapshot. Each may leave another when it ends."""
    kinds = ("admit", "gate", "evaluate")
    return [job for job in client.jobs(league) if job.open and job.kind in kinds and job.snapshot]
