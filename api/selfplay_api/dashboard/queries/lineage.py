"""Where a snapshot came from, and what came of it."""

from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.store.tables import RatingRow, SnapshotRow

_REACH = 3


class Relative(NamedTuple):
    snapshot: SnapshotRow
    rating: RatingRow | None


def around(session: Session, snapshot: SnapshotRow) -> list[Relative]:
    """Oldest first: its nearest ancestors or earlier uploads, itself, and its player's next."""
    has_uploads = snapshot.player.kind == "entrant"
    line = [snapshot]
    while len(line) <= _REACH and (earlier := _predecessor(session, line[0], has_uploads)):
        line.insert(0, earlier)
    own = select(SnapshotRow).filter_by(player_id=snapshot.player_id)
    later = own.where(SnapshotRow.number > snapshot.number).order_by(SnapshotRow.number)
    line += session.scalars(later.limit(_REACH))
    return [Relative(each, session.get(RatingRow, each.id)) for each in line]


def _predecessor(session: Session, snapshot: SnapshotRow, or_upload: bool) -> SnapshotRow | None:
    """Its parent, or with `or_upload` and no parent, its player's upload before it."""
    if snapshot.parent_id:
        return session.get_one(SnapshotRow, snapshot.parent_id)
    if not or_upload:
        return None
    own = select(SnapshotRow).filter_by(player_id=snapshot.player_id)
    earlier = own.where(SnapshotRow.number < snapshot.number)
    return session.scalar(earlier.order_by(SnapshotRow.number.desc()).limit(1))


def forks(session: Session, snapshot: SnapshotRow) -> list[SnapshotRow]:
    """The first snapshots of other learners that started from it."""
    query = select(SnapshotRow).filter_by(league_id=snapshot.league_id, parent_id=snapshot.id)
    return list(session.scalars(query.where(SnapshotRow.player_id != snapshot.player_id)))
