"""Bringing back snapshots that were set aside."""

from sqlalchemy import select

from selfplay_api.services.jobs.kinds import evaluate, gate
from selfplay_api.services.leagues import leagues, snapshots
from selfplay_api.store.columns import now
from selfplay_api.store.database import Database
from selfplay_api.store.tables import SnapshotRow
from selfplay_api.store.tables.leagues import NOT_SET_ASIDE

_KEPT = select(SnapshotRow.id).where(leagues.is_kept(SnapshotRow.league_id))
_RESTED = _KEPT.where(SnapshotRow.back_at <= now())
_UNPLACED = _KEPT.where(SnapshotRow.placement_due, NOT_SET_ASIDE)


def bring_back(database: Database) -> None:
    """End the rests that are over, and queue the placements and gates that were put off."""
    with database.read() as session:
        rested = session.scalars(_RESTED).all()
    for id in rested:
        with database.write() as session:
            snapshot = snapshots.lock(session, id)
            snapshot.fault = None
            snapshot.back_at = None

    with database.read() as session:
        unplaced = session.scalars(_UNPLACED).all()
    for id in unplaced:
        with database.write() as session:
            snapshot = snapshots.lock(session, id)
            if snapshot.placement_due and snapshot.state == "active":
                evaluate.place(session, snapshot)
            elif snapshot.placement_due and snapshot.state == "pending":
                gate.hold_back(session, snapshot)
            snapshot.placement_due = False
