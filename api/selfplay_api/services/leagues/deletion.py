"""Deleting a league: it vanishes in one transaction, and its rows are purged in many."""

import time
from collections.abc import Iterator
from contextlib import suppress

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from selfplay_api.services.jobs import queueing
from selfplay_api.services.leagues import leagues
from selfplay_api.services.operations import files
from selfplay_api.store import ownership
from selfplay_api.store.columns import now
from selfplay_api.store.database import wake
from selfplay_api.store.pacing import PacedWrites
from selfplay_api.store.storage import Storage
from selfplay_api.store.tables import FileRow, FitRow, JobRow, LeagueRow, StrikeRow, TokenRow
from selfplay_league.core.errors import Unavailable

DELETED = "a league was deleted"  # the topic that wakes the janitor

_FILES_AT_ONCE = 100
_PURGE_SECONDS = 2  # that a request spends on it


def delete_league(storage: Storage, name: str) -> None:
    """A small league has left the disk when this returns. The janitor finishes a large one."""
    with storage.database.write() as session:
        league_id = begin(session, name)
    deadline = time.monotonic() + _PURGE_SECONDS
    with suppress(Unavailable):  # the league is deleted all the same
        for _ in purge(storage, league_id):
            if time.monotonic() > deadline:
                with storage.database.write() as session:
                    wake(session, DELETED)
                return


def begin(session: Session, name: str) -> int:
    """Stop its jobs, revoke its tokens, hide it and free its name. Gives its id."""
    league = leagues.lock_named(session, name)
    for job in queueing.open_jobs(session, JobRow.league_id == league.id):
        queueing.close(session, job, "cancelled")
    bound = update(TokenRow).filter_by(league=league.name, revoked_at=None)
    session.execute(bound.values(revoked_at=now()))
    session.execute(delete(StrikeRow).filter_by(league=league.name))
    session.execute(delete(FitRow).filter_by(league_id=league.id))  # or it would be refitted
    league.name = f"deleted league {league.id}"  # which no request can name, for its spaces
    league.public = False
    league.deleted_at = now()
    return league.id


def unpurged(session: Session) -> list[int]:
    return list(session.scalars(select(LeagueRow.id).where(LeagueRow.deleted_at.is_not(None))))


def purge(storage: Storage, league_id: int) -> Iterator[None]:
    """Remove a deleted league's rows and then its files, and yield after each short step."""
    writes = PacedWrites(storage.database)
    yield from _hasten_files(writes, league_id)
    yield from ownership.delete_rows(writes, ownership.LEAGUES, LeagueRow.id == league_id)
    while files.collect(storage, _FILES_AT_ONCE):
        yield


def _hasten_files(writes: PacedWrites, league_id: int) -> Iterator[None]:
    """Let the collector take its files without the usual wait, if no other league uses them.

    A worker stores a file before it reports it, so one that was stored during an attempt that is
    still under way may be another league's in a moment. That one keeps its wait.
    """
    under_way = select(func.min(JobRow.ready_at)).where(
        JobRow.state == "running", JobRow.lease_ends_at.is_not(None)
    )
    with writes.database.read() as session:
        digests = sorted(files.in_use(session, league_id))
        settled_before = session.scalar(select(func.coalesce(under_way.scalar_subquery(), now())))
    for start in range(0, len(digests), _FILES_AT_ONCE):
        some = FileRow.digest.in_(digests[start : start + _FILES_AT_ONCE])
        settled = update(FileRow).where(some, FileRow.used_at < settled_before)
        with writes.write() as session:
            session.execute(settled.values(used_at=0))
        yield
