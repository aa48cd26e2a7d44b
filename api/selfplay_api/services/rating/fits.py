"""Whether a role's fitted ratings and analysis have caught up with its matches."""

from typing import Literal, NamedTuple

from sqlalchemy import bindparam, func, select, update
from sqlalchemy.orm import Session

from selfplay_api.store.columns import now, upsert
from selfplay_api.store.database import wake
from selfplay_api.store.tables import FitRow, LeagueRow, RatingRow, SnapshotRow
from selfplay_league.core.leaderboard import Analysis, Disagreement

Stage = Literal["fitted", "analysed"]

OUTDATED = "fits outdated"  # the topic that wakes the refitter
# Work on a league with so many rated seats, or so many snapshots, would slow requests down.
LARGE_SEATS = 50_000
LARGE_SNAPSHOTS = 300

_COUNTS = select(
    FitRow.changes, FitRow.fitted, FitRow.analysed, FitRow.seconds, FitRow.failed, FitRow.failure
)
_STATE = _COUNTS.filter_by(league_id=bindparam("league_id"), role=bindparam("role"))
_ROLES = select(FitRow.role).filter_by(league_id=bindparam("league_id")).order_by(FitRow.role)
_BEHIND = select(FitRow.league_id, FitRow.role, FitRow.fitted < FitRow.changes).where(
    FitRow.analysed < FitRow.changes
)
_SIZE = (
    select(func.coalesce(func.sum(RatingRow.matches), 0), func.count())
    .join(SnapshotRow)
    .filter_by(league_id=bindparam("league_id"))
)


class Key(NamedTuple):
    league_id: int
    role: str


class State(NamedTuple):
    """How many changes a role has had, and how many of them each stage includes."""

    changes: int = 0
    fitted: int = 0
    analysed: int = 0
    seconds: float = 0  # that the last fit took
    failed: int | None = None
    failure: str | None = None

    def has_failed(self, changes: int) -> bool:
        """Whether the last attempt was for so many changes, or more, and failed."""
        return self.failed is not None and self.failed >= changes


def outdate(session: Session, league_id: int, role: str) -> None:
    """Its rated matches or its active snapshots have changed."""
    insert = upsert(session, FitRow).values(
        league_id=league_id, role=role, changes=1, behind_since=now()
    )
    key = [FitRow.league_id, FitRow.role]
    changed = {
        "changes": FitRow.changes + 1,
        "behind_since": func.coalesce(FitRow.behind_since, now()),
    }
    session.execute(insert.on_conflict_do_update(index_elements=key, set_=changed))
    wake(session, OUTDATED)


def record_failure(session: Session, key: Key, changes: int, cause: str) -> None:
    """An attempt at so many `changes` has failed. That is moot if another has succeeded."""
    unfinished = update(FitRow).filter_by(**key._asdict()).where(FitRow.analysed < changes)
    session.execute(unfinished.values(failed=changes, failure=cause))


def store_analysis(session: Session, key: Key, changes: int, analysis: Analysis) -> None:
    """That of so many `changes`, unless a later one is there."""
    unfinished = update(FitRow).filter_by(**key._asdict()).where(FitRow.analysed < changes)
    session.execute(
        unfinished.values(analysed=changes, analysis=analysis, failed=None, failure=None)
    )


def state(session: Session, key: Key) -> State:
    return State(*session.execute(_STATE, key._asdict()).first() or ())


def behind(session: Session, large: bool) -> list[tuple[Key, Stage]]:
    """What is left to do in the large leagues, or in the others."""
    found: list[tuple[Key, Stage]] = []
    for league_id, role, unfitted in session.execute(_BEHIND).all():
        if is_large(session, league_id) == large:
            found.append((Key(league_id, role), "analysed"))
            if unfitted:
                found.append((Key(league_id, role), "fitted"))
    return found


def is_large(session: Session, league_id: int) -> bool:
    seats, snapshots = session.execute(_SIZE, {"league_id": league_id}).one()
    return bool(seats >= LARGE_SEATS or snapshots >= LARGE_SNAPSHOTS)


def roles(session: Session, league: LeagueRow) -> list[str]:
    return list(session.scalars(_ROLES, {"league_id": league.id}))


def disagreement(session: Session, league: LeagueRow, role: str) -> Disagreement | None:
    """As of the latest fit."""
    return session.scalar(select(FitRow.disagreement).filter_by(league_id=league.id, role=role))


def analysis(session: Session, league: LeagueRow, role: str) -> Analysis:
    """The latest. It may be a little behind the matches."""
    query = select(FitRow.analysis).filter_by(league_id=league.id, role=role)
    return session.scalar(query) or Analysis()
