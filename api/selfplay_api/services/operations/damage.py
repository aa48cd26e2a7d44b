"""Checking the file store against the database, and noticing when lost bytes are back."""

import logging
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from selfplay_api.services.operations import files
from selfplay_api.store.blobs import Blobs, Damaged, read_checked, store_errors
from selfplay_api.store.columns import now, upsert
from selfplay_api.store.database import wake_scheduler
from selfplay_api.store.storage import Storage
from selfplay_api.store.tables import (
    CompetitionRow,
    CurriculumRow,
    FileRow,
    FinalRow,
    JobRow,
    LeagueRow,
    PlayerRow,
    SnapshotRow,
)
from selfplay_league.core.errors import BadInput
from selfplay_league.core.records import Record

# Bounds on looking at damaged files again: the rate for each, and the time for all in one go.
_RECHECK_BYTES_A_SECOND = 10_000_000
_RECHECK_SECONDS = 1

UNMENDED = FileRow.damage.is_not(None) & ~FileRow.written_off

log = logging.getLogger(__name__)


class DamagedFile(Record):
    digest: str
    damage: str
    uses: list[str]

    def __str__(self) -> str:
        return f"{self.digest} {self.damage} ({'; '.join(self.uses) or 'held by an open job'})"


class Verification(Record):
    checked: int
    """The number of files in use."""
    healed: list[str]
    """The digests of files that were damaged, and are now whole."""
    damaged: list[DamagedFile]
    written_off: int
    """The number of other damaged files."""


def verify(storage: Storage, spare: Blobs | None = None) -> Verification:
    """Read every file in use, and record what is found. `spare` has copies to mend them from."""
    storage.blobs.check()
    with storage.database.read() as session:
        digests = files.in_use(session)
        rows = {row.digest: row for row in session.scalars(select(FileRow))}
    healed = []
    found = {}
    for digest in sorted(digests):
        row = rows.get(digest)
        try:
            size = _whole_size(storage.blobs, digest, row.size if row else None)
        except Damaged as error:
            if spare and _mend(storage, digest, spare):
                healed.append(digest)
            else:
                found[digest] = error.damage
            continue
        if row is None or row.damage or row.size is None:
            _record_whole(storage, digest, size)
            healed.append(digest)

    with storage.database.read() as session:
        still_in_use = files.in_use(session)  # the others may have been collected meanwhile
        found = {digest: damage for digest, damage in found.items() if digest in still_in_use}
    for digest, damage in found.items():
        files.record_damage(storage, digest, damage)
    with storage.database.read() as session:
        reported = {digest: why for digest, why in on_record(session).items() if digest in found}
        return Verification(
            checked=len(digests),
            healed=healed,
            damaged=explained(session, reported),
            written_off=len(found) - len(reported),
        )


def write_off(storage: Storage, digests: Collection[str]) -> None:
    """Stop reporting files that nobody has a copy of. They still heal, should one turn up."""
    with storage.database.write() as session:
        known = files.damaged(session, digests)
        if others := sorted(set(digests) - known.keys()):
            raise BadInput(
                f"{others[0]!r} is not the digest of a damaged file; "
                "`selfplay db verify` lists those"
            )
        session.execute(update(FileRow).where(FileRow.digest.in_(known)).values(written_off=True))


def recheck(storage: Storage) -> None:
    """Read damaged files again, the longest unchecked first."""
    pause = func.coalesce(FileRow.size, 0) / float(_RECHECK_BYTES_A_SECOND)
    due = select(FileRow).where(FileRow.damage.is_not(None), FileRow.checked_at + pause <= now())
    with storage.database.read() as session:
        rows = session.scalars(due.order_by(FileRow.checked_at)).all()
    deadline = time.monotonic() + _RECHECK_SECONDS
    for row in rows:
        try:
            _record_whole(storage, row.digest, _whole_size(storage.blobs, row.digest, row.size))
        except Damaged as error:
            with storage.database.write() as session:
                # A file that was stored anew meanwhile stays whole.
                still = update(FileRow).where(FileRow.damage.is_not(None))
                seen = still.values(damage=error.damage, checked_at=now())
                session.execute(seen.filter_by(digest=row.digest))
        if time.monotonic() > deadline:
            return


def on_record(session: Session) -> dict[str, str]:
    """What is known to be wrong, by digest, with files that have not been written off."""
    query = select(FileRow.digest, FileRow.damage).where(UNMENDED)
    return {digest: damage for digest, damage in session.execute(query) if damage}


def explained(session: Session, found: Mapping[str, str]) -> list[DamagedFile]:
    """With what each file is to its leagues."""
    uses = defaultdict[str | None, list[str]](list)
    if found:
        for digest, use in _uses(session):
            if use not in uses[digest]:
                uses[digest].append(use)
    return [
        DamagedFile(digest=digest, damage=damage, uses=uses[digest])
        for digest, damage in sorted(found.items())
    ]


def _uses(session: Session) -> Iterator[tuple[str | None, str]]:
    leagues = dict(session.execute(select(LeagueRow.id, LeagueRow.name)).all())
    snapshots = select(
        SnapshotRow.league_id,
        SnapshotRow.name,
        SnapshotRow.digest,
        SnapshotRow.upload,
        SnapshotRow.upload_options,
    )
    for league, name, digest, upload, options in session.execute(snapshots):
        yield digest, f"the checkpoint of {name} in {leagues[league]}"
        if upload != digest:
            yield upload, f"the upload of {name} in {leagues[league]}"
        if options:
            yield options.normaliser_file, f"the normaliser of {name} in {leagues[league]}"
    learners = select(PlayerRow.league_id, PlayerRow.name, PlayerRow.learner)
    for league, name, digest in session.execute(learners):
        yield digest, f"the last save of {name} in {leagues[league]}"
    for row in session.scalars(select(CurriculumRow)):
        yield row.digest, f"curriculum {row.version} of {leagues[row.league_id]}"
    for tasks in (CompetitionRow.tasks, FinalRow.curriculum):
        for league, digest in session.execute(select(tasks.class_.league_id, tasks)):
            yield digest, f"the final's tasks in {leagues[league]}"
    results = select(JobRow.league_id, JobRow.id, JobRow.result_files)
    for league, id, digests in session.execute(results.where(JobRow.result_files.is_not(None))):
        for digest in digests or ():
            yield digest, f"the result of job {id} in {leagues[league]}"


def _whole_size(blobs: Blobs, digest: str, size: int | None) -> int:
    return sum(map(len, read_checked(blobs, digest, size)))


def _mend(storage: Storage, digest: str, spare: Blobs) -> bool:
    with suppress(Damaged), store_errors(), storage.blobs.spool.draft() as draft:
        for chunk in read_checked(spare, digest, None):
            draft.write(chunk)
        files.store(storage, draft)
        return True
    return False


def _record_whole(storage: Storage, digest: str, size: int) -> None:
    log.info("the stored file %s is whole again", digest)
    with storage.database.write() as session:
        columns = {"size": size, "damage": None, "written_off": False, "used_at": now()}
        insert = upsert(session, FileRow).values(digest=digest, **columns)
        session.execute(insert.on_conflict_do_update(index_elements=[FileRow.digest], set_=columns))
        wake_scheduler(session)
