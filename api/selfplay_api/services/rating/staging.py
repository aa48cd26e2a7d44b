"""An import that is too large for one transaction, and is all or nothing even so.

Its rounds are written a few at a time, and readers pass over them until one last transaction
publishes it. It holds a lease meanwhile. Once that has run out, anyone may discard what it wrote.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import ColumnElement, func, select, update
from sqlalchemy.orm import InstrumentedAttribute, Session

from selfplay_api.services.leagues import leagues
from selfplay_api.store import ownership
from selfplay_api.store.columns import now
from selfplay_api.store.database import Database
from selfplay_api.store.pacing import PacedWrites
from selfplay_api.store.tables import Base, ImportRow, RoundRow
from selfplay_league.core.errors import Conflict, Unavailable

IS_STAGED = ImportRow.staged_after.is_not(None)

_LEASE_SECONDS = 20
_GIVEN_UP = 0  # as the end of a lease, which can then not be renewed
_LAST_ID = 2**63 - 1


class ImportUnderWay(Conflict):
    """A league takes one import at a time, since each starts from the last one's ratings."""


def published(
    league_id: int | ColumnElement[int] | InstrumentedAttribute[int],
) -> ColumnElement[bool]:
    """A league's rounds, as every reader is to see them."""
    staged_after = select(func.min(ImportRow.staged_after)).where(ImportRow.league_id == league_id)
    last = func.coalesce(staged_after.scalar_subquery(), _LAST_ID)
    return (RoundRow.league_id == league_id) & (RoundRow.id <= last)


def begin(session: Session, row: ImportRow) -> None:
    """Under the league's lock, so that all its later rounds are this import's."""
    row.staged_after = session.scalar(select(func.max(RoundRow.id))) or 0
    row.staged_until = now() + _LEASE_SECONDS


@contextmanager
def write(writes: PacedWrites, row: ImportRow) -> Iterator[Session]:
    """A transaction in which the import is known to hold its lease."""
    with writes.write() as session:
        leagues.lock(session, row.league_id)
        held = update(ImportRow).filter_by(id=row.id).where(ImportRow.staged_until > _GIVEN_UP)
        renewal = held.values(staged_until=now() + _LEASE_SECONDS).returning(ImportRow.id)
        if session.scalar(renewal) is None:
            raise Unavailable("the import stalled, and none of it was kept; send the file again")
        yield session


def publish(session: Session, row: ImportRow) -> None:
    own = update(ImportRow).filter_by(id=row.id)
    session.execute(own.values(staged_after=None, staged_until=None))


def give_up(database: Database, row: ImportRow) -> None:
    with database.write() as session:
        own = update(ImportRow).filter_by(id=row.id).where(IS_STAGED)
        session.execute(own.values(staged_until=_GIVEN_UP))


def refuse_if_staged(session: Session, league_id: int) -> None:
    if session.scalar(select(ImportRow.id).filter_by(league_id=league_id).where(IS_STAGED)):
        raise ImportUnderWay("another import into this league is under way")


def discard_abandoned(database: Database, league_id: int | None = None) -> Iterator[None]:
    """Those of one league, or of all. Yields after each short write."""
    expired = IS_STAGED & (ImportRow.staged_until < now())
    if league_id is not None:
        expired &= ImportRow.league_id == league_id
    with database.read() as session:
        if not session.scalar(select(ImportRow.id).where(expired).limit(1)):
            return
    with database.write() as session:
        giving_up = update(ImportRow).where(expired).values(staged_until=_GIVEN_UP)
        ids = session.scalars(giving_up.returning(ImportRow.id)).all()
    imports = Base.metadata.tables[ImportRow.__tablename__]
    yield from ownership.delete_rows(PacedWrites(database), imports, ImportRow.id.in_(ids))
