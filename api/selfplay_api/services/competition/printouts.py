"""What entries' code has printed. Only its owner and admins may read it."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from selfplay_api.store.tables import PrintoutRow
from selfplay_league.wire.entrants import Printout

TRIAL = "its trial"
MOST_KEPT = 5  # for a snapshot, besides its trial's


def keep(session: Session, snapshot: int, during: str, text: str) -> None:
    """It takes the place of an earlier one of the same occasion, and pushes the oldest out."""
    if not text:
        return
    own = PrintoutRow.snapshot_id == snapshot
    session.execute(delete(PrintoutRow).where(own, PrintoutRow.during == during))
    session.add(PrintoutRow(snapshot_id=snapshot, during=during, text=text))
    session.flush()
    later = select(PrintoutRow.id).where(own, PrintoutRow.during != TRIAL)
    surplus = later.order_by(PrintoutRow.id.desc()).offset(MOST_KEPT)
    session.execute(delete(PrintoutRow).where(PrintoutRow.id.in_(surplus)))


def of_snapshot(session: Session, snapshot: int) -> list[Printout]:
    """Oldest first."""
    query = select(PrintoutRow).filter_by(snapshot_id=snapshot).order_by(PrintoutRow.id)
    return [Printout.model_validate(row, from_attributes=True) for row in session.scalars(query)]
