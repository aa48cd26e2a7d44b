"""Choosing one API process to be the scheduler."""

from sqlalchemy import delete
from sqlalchemy.orm import Session

from selfplay_api.store.columns import now, upsert
from selfplay_api.store.tables import OfficeRow

_OFFICE = "scheduler"


def stand(session: Session, candidate: str, term_seconds: float) -> bool:
    """Win or extend a term. A term, unlike a connection's lock, also unseats a frozen holder."""
    term = {"holder": candidate, "term_ends_at": now() + term_seconds}
    vacant_or_own = (OfficeRow.term_ends_at < now()) | (OfficeRow.holder == candidate)
    insert = upsert(session, OfficeRow).values(name=_OFFICE, **term)
    won = insert.on_conflict_do_update(
        index_elements=[OfficeRow.name], set_=term, where=vacant_or_own
    )
    return session.scalar(won.returning(OfficeRow.holder)) is not None


def resign(session: Session, holder: str | None = None) -> None:
    """End `holder`'s term, or anyone's."""
    terms = delete(OfficeRow)
    session.execute(terms.filter_by(holder=holder) if holder else terms)
