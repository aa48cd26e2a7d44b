"""Keeping the file store and its rows in step, and collecting what nothing uses."""

import logging
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import TypeVar

from sqlalchemy import Select, delete, or_, select, update
from sqlalchemy.orm import Session

from selfplay_api.store.blobs import Damaged, read_checked
from selfplay_api.store.columns import now, upsert
from selfplay_api.store.storage import Storage
from selfplay_api.store.tables import (
    CompetitionRow,
    CurriculumRow,
    FileRow,
    FinalRow,
    JobRow,
    PlayerRow,
    SnapshotRow,
)
from selfplay_league.checkpoints.folder import Draft
from selfplay_league.core.errors import NotFound, Unavailable
from selfplay_league.wire.jobs import OPEN_STATES

Row = TypeVar("Row")

_MOST_AT_ONCE = 1000  # the scheduler has other things to do

log = logging.getLogger(__name__)


def store(storage: Storage, draft: Draft) -> None:
    """The row comes first: a collector that is deleting the same digest holds it until done."""
    with storage.database.write() as session:
        insert = upsert(session, FileRow).values(digest=draft.digest, used_at=now())
        session.execute(
            insert.on_conflict_do_update(index_elements=[FileRow.digest], set_={"used_at": now()})
        )
    storage.blobs.put(draft)
    with storage.database.write() as session:
        stored = update(FileRow).filter_by(digest=draft.digest)
        session.execute(
            stored.values(size=draft.size, used_at=now(), damage=None, written_off=False)
        )


def read(storage: Storage, digest: str) -> tuple[int, Iterator[bytes]]:
    """A file's size and its bytes. Damage is recorded, and raised at once or before the end."""
    with storage.database.read() as session:
        row = session.get(FileRow, digest)
    if row and row.damage:
        raise Damaged(digest, row.damage)
    if row is None or row.size is None:
        raise NotFound(f"there is no file {digest}")

    def checked(size: int) -> Iterator[bytes]:
        try:
            yield from read_checked(storage.blobs, digest, size)
        except Damaged as error:
            log.error("%s", error)
            record_damage(storage, digest, error.damage)
            raise

    chunks = checked(row.size)
    return row.size, chain([next(chunks)], chunks)


def record_damage(storage: Storage, digest: str, damage: str) -> None:
    with storage.database.write() as session:
        columns = {"damage": damage, "checked_at": now()}
        insert = upsert(session, FileRow).values(digest=digest, used_at=now(), **columns)
        session.execute(insert.on_conflict_do_update(index_elements=[FileRow.digest], set_=columns))


def damaged(session: Session, digests: Collection[str]) -> dict[str, str]:
    """What is known to be wrong with any of these files."""
    if not digests:
        return {}
    query = select(FileRow.digest, FileRow.damage).where(FileRow.digest.in_(digests))
    return {digest: damage for digest, damage in session.execute(query) if damage}


def touch(session: Session, *digests: str | None) -> set[str]:
    """Restart these files' time before collection, and return those that are stored."""
    if not any(digests):
        return set()
    stored = update(FileRow).where(FileRow.digest.in_(digests), FileRow.size.is_not(None))
    return set(session.scalars(stored.values(used_at=now()).returning(FileRow.digest)))


def take_up(session: Session, *digests: str) -> None:
    """For files that a request has just stored, in the transaction that starts to use them."""
    if set(digests) - touch(session, *digests):
        raise Unavailable("the file went with a league that was being deleted; send it again")


def in_use(session: Session, league_id: int | None = None) -> set[str]:
    """By one league, or by any."""

    def own(query: Select[Row]) -> Sequence[Row]:
        if league_id is not None:
            query = query.filter_by(league_id=league_id)
        return session.scalars(query).all()

    jobs = own(select(JobRow).where(JobRow.state.in_(OPEN_STATES)))
    held = {id for job in jobs for id in (job.subject_id, *job.held) if id}
    starts = select(PlayerRow.start_id)
    needed = or_(SnapshotRow.keeps_files, SnapshotRow.id.in_(held), SnapshotRow.id.in_(starts))
    options = select(SnapshotRow.upload_options).where(needed, SnapshotRow.upload.is_not(None))
    result_files = select(JobRow.result_files).where(JobRow.result_files.is_not(None))
    digests = {
        *own(select(SnapshotRow.digest).where(needed)),
        *own(select(SnapshotRow.upload).where(needed)),
        *(each.normaliser_file for each in own(options) if each),
        *own(select(PlayerRow.learner)),
        *own(select(CurriculumRow.digest)),
        *own(select(CompetitionRow.tasks)),
        *own(select(FinalRow.curriculum)),
        *(digest for each in own(result_files) for digest in each or ()),
        *(digest for job in jobs if job.order for digest in job.order.files()),
    }
    return {digest for digest in digests if digest}


def collect(storage: Storage, most: int = _MOST_AT_ONCE) -> int:
    """Delete files that nothing has used for a while, and say how many.

    Whatever starts to use a file touches it in the same transaction, so one that is taken up
    while this runs is no longer stale when its turn comes.
    """
    grace = storage.config.unused_file_seconds
    stale = FileRow.used_at < now() - grace
    with storage.database.read() as session:
        unused = set(session.scalars(select(FileRow.digest).where(stale))) - in_use(session)
    deleted = 0
    for digest in sorted(unused)[:most]:
        try:
            with storage.database.write() as session:
                row = delete(FileRow).where(FileRow.digest == digest, stale)
                if session.scalar(row.returning(FileRow.digest)):
                    storage.blobs.delete(digest)
                    deleted += 1
        except Damaged as error:  # one such file must not keep all the later ones
            log.warning("%s", error)
    return deleted


def sweep_drafts(storage: Storage, idle_seconds: float) -> None:
    """Delete the half-written uploads of processes that were killed."""
    for draft in storage.blobs.spool.drafts.iterdir():
        with suppress(FileNotFoundError):
            if draft.stat().st_mtime <= time.time() - idle_seconds:
                draft.unlink()
