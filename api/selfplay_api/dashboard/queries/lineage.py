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
    own = select(SnapshotRow).filter_by(player_id=snapshot.player_id)
    line = [snapshot]
    while len(line) <= _REACH:
        earlier = own.where(SnapshotRow.number < line[0].number).order_by(SnapshotRow.number.desc())
        if line[0].parent_id:
            line.insert(0, session.get_one(SnapshotRow, line[0].parent_id))
            continue
        last = session.scalar(earlier.limit(1)) if snapshot.player.kind == "entrant" else None
        if not last:
            break
        line.insert(0, last)
    later = own.where(SnapshotRow.number > snapshot.number).order_by(SnapshotRow.number)
    line += session.scalars(later.limit(_REACH))
    return [Relative(each, session.get(RatingRow, each.id)) for each in line]


def forks(session: Session, snapshot: SnapshotRow) -> list[SnapshotRow]:
    """The first snapshots of other learners that started from it."""
    query = select(SnapshotRow).filter_by(league_id=snapshot.league_id, parent_id=snapshot.id)
    return list(session.scalars(query.where(SnapshotRow.player_id != snapshot.player_id)))
