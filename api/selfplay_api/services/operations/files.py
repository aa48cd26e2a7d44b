"""Keeping the file store and its rows in step, and collecting what nothing uses."""

import time
from collections.abc import Iterator
from contextlib import suppress

from sqlalchemy import delete, or_, select, update
from sqlalchemy.orm import Session

from selfplay_api.store.columns import now, upsert
from selfplay_api.store.storage import Storage
from selfplay_api.store.tables import CurriculumRow, FileRow, JobRow, PlayerRow, SnapshotRow
from selfplay_league.checkpoints.folder import Draft
from selfplay_league.core.errors import NotFound
from selfplay_league.wire.jobs import OPEN_STATES

_MOST_AT_ONCE = 1000  # the scheduler has other things to do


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
        session.execute(stored.values(size=draft.size, used_at=now()))


def read(storage: Storage, digest: str) -> tuple[int, Iterator[bytes]]:
    """A file's size and its bytes."""
    with storage.database.read() as session:
        size = session.scalar(select(FileRow.size).filter_by(digest=digest))
    if size is None:
        raise NotFound(f"there is no file {digest}")
    return size, storage.blobs.read(digest)


def touch(session: Session, *digests: str | None) -> set[str]:
    """Restart these files' time before collection, and return those that are stored."""
    if not any(digests):
        return set()
    stored = update(FileRow).where(FileRow.digest.in_(digests), FileRow.size.is_not(None))
    return set(session.scalars(stored.values(used_at=now()).returning(FileRow.digest)))


def in_use(session: Session) -> set[str]:
    jobs = session.scalars(select(JobRow).where(JobRow.state.in_(OPEN_STATES))).all()
    held = {id for job in jobs for id in (job.subject_id, *job.held) if id}
    starts = select(PlayerRow.start_id)
    needed = or_(SnapshotRow.keeps_files, SnapshotRow.id.in_(held), SnapshotRow.id.in_(starts))
    options = select(SnapshotRow.upload_options).where(needed, SnapshotRow.upload.is_not(None))
    result_files = select(JobRow.result_files).where(JobRow.result_files.is_not(None))
    digests = {
        *session.scalars(select(SnapshotRow.digest).where(needed)),
        *session.scalars(select(SnapshotRow.upload).where(needed)),
        *(each.normaliser_file for each in session.scalars(options) if each),
        *session.scalars(select(PlayerRow.learner)),
        *session.scalars(select(CurriculumRow.digest)),
        *(digest for each in session.scalars(result_files) for digest in each or ()),
        *(digest for job in jobs if job.order for digest in job.order.files()),
    }
    return {digest for digest in digests if digest}


def collect(storage: Storage) -> int:
    """Delete files that nothing has used for a while, and say how many.

    Whatever starts to use a file touches it in the same transaction, so one that is taken up
    while this runs is no longer stale when its turn comes.
    """
    grace = storage.config.unused_file_seconds
    stale = FileRow.used_at < now() - grace
    with storage.database.read() as session:
        unused = set(session.scalars(select(FileRow.digest).where(stale))) - in_use(session)
    deleted = 0
    for digest in sorted(unused)[:_MOST_AT_ONCE]:
        with storage.database.write() as session:
            row = delete(FileRow).where(FileRow.digest == digest, stale)
            if session.scalar(row.returning(FileRow.digest)):
                storage.blobs.delete(digest)
                deleted += 1
    return deleted


def sweep_drafts(storage: Storage, idle_seconds: float) -> None:
    """Delete the half-written uploads of processes that were killed."""
    for draft in storage.blobs.spool.drafts.iterdir():
        with suppress(FileNotFoundError):
            if draft.stat().st_mtime <= time.time() - idle_seconds:
                draft.unlink()
