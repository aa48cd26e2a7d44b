"""Uploads on their way to the leaderboard."""

from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.dashboard.queries import standings
from selfplay_api.services.jobs import jobs, queueing
from selfplay_api.store.tables import JobRow, LeagueRow, PlayerRow, SnapshotRow
from selfplay_league.core.leaderboard import Standing
from selfplay_league.wire.jobs import Job

_MOST = 10


class Entry(NamedTuple):
    snapshot: SnapshotRow
    job: Job | None  # the one that is checking or placing it
    standing: Standing | None


def latest(session: Session, league: LeagueRow, player: str | None) -> list[Entry]:
    query = select(SnapshotRow).filter_by(league_id=league.id).join(PlayerRow)
    query = query.where(PlayerRow.kind == "entrant")
    if player:
        query = query.where(PlayerRow.name == player)
    rows = session.scalars(query.order_by(SnapshotRow.id.desc()).limit(_MOST)).all()
    their_own = JobRow.subject_id.in_([row.id for row in rows])
    open_jobs = queueing.open_jobs(session, their_own, JobRow.background.is_(True))
    busy = {job.subject_id: jobs.view(session, job) for job in open_jobs}
    ranked = {
        each.snapshot: each
        for role in {row.player.role for row in rows if row.state == "active"}
        for each in standings.of_role(session, league, role).listed()
    }
    return [Entry(row, busy.get(row.id), ranked.get(row.id)) for row in rows]
