"""Finding a league's finals, and stopping one."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from selfplay_api.services.jobs import queueing
from selfplay_api.store.columns import now
from selfplay_api.store.database import wake
from selfplay_api.store.tables import CompetitionRow, FinalRow, JobRow, LeagueRow

_KIND = "final"
MAY_MOVE_ON = "a final may move on"  # the topic that wakes the steward


def competition(session: Session, league: LeagueRow) -> CompetitionRow:
    """A league that has none gets a blank one, which is stored only if it is added."""
    found = session.get(CompetitionRow, league.id)
    return found or CompetitionRow(league_id=league.id, disqualified={})


def has_started(session: Session, league: LeagueRow) -> bool:
    """Whether the present deadline has had its final begun."""
    has_deadline = league.settings.competition.deadline is not None
    return has_deadline and competition(session, league).due_at is None


def versions(session: Session, league: LeagueRow, role: str) -> list[FinalRow]:
    query = select(FinalRow).filter_by(league_id=league.id, role=role)
    return list(session.scalars(query.order_by(FinalRow.version)))


def newest(session: Session, league: LeagueRow) -> list[FinalRow]:
    """One for each role. A new version has a higher id."""
    ids = select(func.max(FinalRow.id)).filter_by(league_id=league.id).group_by(FinalRow.role)
    return list(session.scalars(select(FinalRow).where(FinalRow.id.in_(ids)).order_by(FinalRow.id)))


def open_jobs(session: Session, final: FinalRow) -> list[JobRow]:
    """A role has one running final at most, so these are that one's."""
    own = (JobRow.league_id == final.league_id, JobRow.role == final.role)
    return queueing.open_jobs(session, JobRow.kind == _KIND, *own)


def stop(session: Session, final: FinalRow) -> None:
    """For a version that another replaces. One that is done stays done."""
    if final.state != "running":
        return
    for job in open_jobs(session, final):
        session.refresh(job, with_for_update={"key_share": True})
        queueing.close(session, job, "cancelled")
    final.state = "stopped"
    final.trouble = None
    final.finished_at = now()
    session.flush()


def wake_steward(session: Session) -> None:
    wake(session, MAY_MOVE_ON)
