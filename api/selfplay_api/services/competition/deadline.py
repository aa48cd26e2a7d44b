"""Closing uploads at a competition's deadline, by the database's clock, and moving it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from selfplay_api.services.competition import finals
from selfplay_api.services.leagues import leagues
from selfplay_api.store.columns import now
from selfplay_api.store.database import Database
from selfplay_api.store.tables import ArrivalRow, LeagueRow, PlayerRow, SnapshotRow
from selfplay_league.core.errors import Conflict, Forbidden, Unavailable
from selfplay_league.core.settings import CompetitionSettings

# An arrival is timed first and written down afterwards, so the final allows this long for that.
GRACE_SECONDS = 2
# The final waits no longer for an upload whose server may have died while it stored the file.
_STORING_SECONDS = 600


def clock(session: Session) -> float:
    return session.scalars(select(now())).one()


@contextmanager
def arrival(database: Database, league_name: str, kept_waiting: float = 0) -> Iterator[float]:
    """Gives the time at which an upload had fully arrived. No final starts until the block ends.

    Its bytes may have been there all the while that we `kept_waiting`, so that does not count.
    """
    with database.read() as session:
        arrived_at = clock(session) - kept_waiting
        league = leagues.find(session, league_name)
    deadline = league.settings.competition.deadline
    if deadline is None or arrived_at > deadline.timestamp():
        yield arrived_at
        return
    row = ArrivalRow(league_id=league.id, expires_at=arrived_at + _STORING_SECONDS)
    with database.write() as session:
        leagues.lock(session, league.id)
        session.add(row)
    try:
        yield arrived_at
    finally:
        with suppress(Unavailable), database.write() as session:
            session.execute(delete(ArrivalRow).filter_by(id=row.id))


def check_open(
    session: Session, league: LeagueRow, player: str, arrived_at: float | None = None
) -> None:
    """Whether the player may still upload, or choose its entry."""
    if reason := finals.competition(session, league).disqualified.get(player):
        raise Forbidden(f"{player} is disqualified from {league.name}: {reason}")
    deadline = league.settings.competition.deadline
    if deadline is None:
        return
    is_late = (arrived_at or clock(session)) > deadline.timestamp()
    if is_late or finals.has_started(session, league):
        raise Conflict(
            f"entries to {league.name} closed at its deadline, {deadline.isoformat()}; "
            f"see `selfplay final show {league.name}`"
        )


def check_open_or_mending(
    session: Session, league: LeagueRow, entrant: PlayerRow, arrived_at: float | None
) -> None:
    """A file that our store has damaged may be sent again at any time."""
    own = select(SnapshotRow.id).filter_by(player_id=entrant.id, keeps_files=True)
    if not session.scalar(own.where(SnapshotRow.damage.is_not(None)).limit(1)):
        check_open(session, league, entrant.name, arrived_at)


def set_due(session: Session, league: LeagueRow) -> None:
    """Have a final start at the deadline that the league now has, if it has one."""
    deadline = league.settings.competition.deadline
    competition = finals.competition(session, league)
    competition.due_at = deadline.timestamp() if deadline else None
    if deadline:
        session.add(competition)
        finals.wake_steward(session)


def retune(session: Session, league: LeagueRow, was: CompetitionSettings) -> None:
    """Follow a change of `[competition]`, or refuse one that could not take effect."""
    new = league.settings.competition
    had_started = was.deadline and finals.competition(session, league).due_at is None
    changes_rules = new.model_copy(update={"hidden": was.hidden}) != was
    if had_started and changes_rules:
        if not new.deadline or new.deadline.timestamp() <= clock(session):
            raise Conflict(
                f"the final of {league.name} has started, so of [competition] only `hidden` can "
                "change; a deadline in the future opens uploads again, for a new version"
            )
        for final in finals.newest(session, league):
            finals.stop(session, final)
    if new.deadline != was.deadline:
        set_due(session, league)
