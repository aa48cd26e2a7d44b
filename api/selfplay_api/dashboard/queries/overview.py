"""Leagues at a glance."""

from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from selfplay_api.dashboard.viewer import Viewer
from selfplay_api.services.jobs import jobs, queueing
from selfplay_api.services.jobs.kinds import train
from selfplay_api.services.leagues import leagues
from selfplay_api.services.rating import ratings
from selfplay_api.store.paging import Window
from selfplay_api.store.tables import JobRow, LeagueRow, SnapshotRow
from selfplay_league.core.leaderboard import Standing
from selfplay_league.wire.jobs import Job


class Summary(NamedTuple):
    league: LeagueRow
    snapshots: int
    role: str
    leaders: list[Standing]
    training: bool


def summaries(session: Session, viewer: Viewer) -> list[Summary]:
    """Of the leagues that the viewer may watch, newest first."""
    active = select(SnapshotRow.league_id, func.count()).filter_by(state="active")
    counts = dict(session.execute(active.group_by(SnapshotRow.league_id)).all())
    training = train.leagues_in_training(session)
    found = []
    for league in session.scalars(
        select(LeagueRow).where(leagues.EXISTS).order_by(LeagueRow.id.desc())
    ):
        if league.public or viewer.reads_all or viewer.enters(league):
            role = chosen_role(session, league, None)
            leaders = ratings.leaderboard(session, league, role, False, Window(3)).items
            busy = viewer.reads_all and league.id in training
            found.append(Summary(league, counts.get(league.id, 0), role, leaders, busy))
    return found


def chosen_role(session: Session, league: LeagueRow, role: str | None) -> str:
    """The first, unless another is named."""
    first = next(iter(leagues.roles(session, league)), None)
    return leagues.role_name(session, league, role or first)


def open_jobs(session: Session, league: LeagueRow) -> list[Job]:
    """The first open jobs, leaving out those that every new snapshot brings."""
    rows = queueing.open_jobs(session, JobRow.league_id == league.id, ~JobRow.background)
    return [jobs.view(session, row) for row in rows[:4]]
