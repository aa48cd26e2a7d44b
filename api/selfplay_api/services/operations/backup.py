"""Copying everything from one storage to another, whichever database and store each has."""

import sqlite3
import tempfile
from contextlib import closing
from itertools import islice
from pathlib import Path

from sqlalchemy import Table, func, insert, select, text
from sqlalchemy.orm import Session

from selfplay_api.config import Config
from selfplay_api.services.jobs import attempts
from selfplay_api.services.operations import damage, files
from selfplay_api.services.operations.damage import DamagedFile
from selfplay_api.store import schema
from selfplay_api.store.blobs import Damaged, read_checked, store_errors
from selfplay_api.store.columns import upsert
from selfplay_api.store.database import sqlite_path
from selfplay_api.store.storage import Storage
from selfplay_api.store.tables import Base, FileRow, LeagueRow, TokenRow
from selfplay_league.core.errors import BadInput, Conflict

# Who is running now means nothing in a copy, and the files' rows are written with the files.
_NOT_COPIED = {"workers", "strikes", "offices", "tickets", "files"}


def copy(source: Storage, target: Storage) -> list[DamagedFile]:
    """Copy one moment of `source`, which may be in use. `target` gets all of its rows or none.

    Returns the files that were left out. `target` has them on record as damaged.
    """
    schema.require_current(source.database)
    schema.upgrade(target.database)
    tables = [table for table in Base.metadata.sorted_tables if table.name not in _NOT_COPIED]
    with source.database.read() as reader, target.database.write() as writer:
        if writer.scalar(select(LeagueRow.id).limit(1)):
            raise Conflict("the database to write to already has leagues; use an empty one")
        for storage, session in ((source, reader), (target, writer)):
            if storage.database.is_postgres:  # both sit idle while files are copied
                session.execute(text("SET LOCAL idle_in_transaction_session_timeout = 0"))
        own_tokens = writer.execute(select(TokenRow.__table__)).mappings().all()
        for table in reversed(tables):
            writer.execute(table.delete())
        for table in tables:
            _copy_rows(reader, writer, table)
            if target.database.is_postgres and "id" in table.c:
                _number_on_from_last_row(writer, table)
        for token in own_tokens:  # whoever could use the target still can
            columns = {name: value for name, value in token.items() if name != "id"}
            writer.execute(upsert(writer, TokenRow).values(columns).on_conflict_do_nothing())
        attempts.release_all(writer)
        rows = {row.digest: row for row in reader.scalars(select(FileRow))}
        for digest in sorted(files.in_use(writer)):
            row = rows.get(digest) or FileRow(digest=digest, written_off=False)
            writer.merge(_copy_file(source, target, row))
        return damage.explained(writer, damage.on_record(writer))


def restore_folder(folder: Path, target: Storage) -> list[DamagedFile]:
    """Copy from a data folder of this version or an older one, and leave that as it is."""
    if not sqlite_path(folder).is_file():
        raise BadInput(f"{folder} is no backup: it has no {sqlite_path(folder).name}")
    with tempfile.TemporaryDirectory() as scratch:
        with (
            closing(sqlite3.connect(sqlite_path(folder))) as original,
            closing(sqlite3.connect(sqlite_path(Path(scratch)))) as duplicate,
        ):
            try:
                original.backup(duplicate)
            except sqlite3.Error as error:
                raise BadInput(f"cannot read {sqlite_path(folder)}: {error}") from None
        with Storage.open(Config(Path(scratch), blob_url=str(folder / "files"))) as source:
            schema.upgrade(source.database)
            return copy(source, target)


def _copy_rows(reader: Session, writer: Session, table: Table) -> None:
    # A snapshot must come after its parent, and Postgres moves a row whenever it changes.
    oldest_first = select(table).order_by(*table.primary_key)
    rows = iter(reader.execute(oldest_first.execution_options(yield_per=1000)).mappings())
    while batch := list(islice(rows, 1000)):
        writer.execute(insert(table), [dict(row) for row in batch])


def _number_on_from_last_row(writer: Session, table: Table) -> None:
    """Postgres's sequences take no notice of rows that come with their ids."""
    sequence = func.pg_get_serial_sequence(table.name, "id")
    writer.execute(select(func.setval(sequence, func.max(table.c.id))))


def _copy_file(source: Storage, target: Storage, row: FileRow) -> FileRow:
    """Its row in `target`."""
    copied = FileRow(digest=row.digest, size=row.size, used_at=0, damage=None, written_off=False)
    try:
        with store_errors(), target.blobs.spool.draft() as draft:
            for chunk in read_checked(source.blobs, row.digest, row.size):
                draft.write(chunk)
            target.blobs.put(draft)
        copied.size = draft.size
    except Damaged as error:
        copied.damage = error.damage
        copied.checked_at = 0
        copied.written_off = row.written_off
    return copied
