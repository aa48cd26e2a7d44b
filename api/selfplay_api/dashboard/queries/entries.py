"""Uploads on their way to the leaderboard."""

from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from selfplay_api.dashboard.queries import standings
from selfplay_api.services.jobs import jobs, queueing
from selfplay_api.services.leagues import snapshots
from selfplay_api.store.tables import JobRow, LeagueRow, PlayerRow, SnapshotRow
from selfplay_league.core.leaderboard import Standing
from selfplay_league.wire.jobs import Job

_MOST = 10


class Entry(NamedTuple):
    snapshot: SnapshotRow
    job: Job | None  # the one that is checking or placing it
    standing: Standing | None
    is_current: bool  # whether it is its player's newest active one
    set_aside: str | None


def latest(session: Session, league: LeagueRow, player: str | None) -> list[Entry]:
    """Newest first: the last uploads, and however old, the active and the chosen entries.

    They are one player's, in every role. With no `player`, they are of whoever uploaded last.
    """
    uploads = select(SnapshotRow).filter_by(league_id=league.id).join(PlayerRow)
    uploads = uploads.where(PlayerRow.kind == "entrant")
    if player:
        uploads = uploads.where(PlayerRow.name == player)
    recent = session.scalars(uploads.order_by(SnapshotRow.id.desc()).limit(_MOST)).all()
    theirs = uploads.where(PlayerRow.name.in_({row.player.name for row in recent}))
    active = theirs.where(SnapshotRow.state == "active").group_by(SnapshotRow.player_id)
    current = set(session.scalars(active.with_only_columns(func.max(SnapshotRow.id))))
    lasting = session.scalars(theirs.where(SnapshotRow.id.in_(current) | SnapshotRow.chosen))
    rows = sorted({*recent, *lasting}, key=lambda row: -row.id)

    their_own = JobRow.subject_id.in_([row.id for row in rows])
    open_jobs = queueing.open_jobs(session, their_own, JobRow.background.is_(True))
    busy = {job.subject_id: jobs.view(session, job) for job in open_jobs}
    ranked = {
        each.snapshot: each
        for role in {row.player.role for row in rows if row.state == "active"}
        for each in standings.of_role(session, league, role).listed()
    }
    return [
        Entry(
            snapshot=row,
            job=busy.get(row.id),
            standing=ranked.get(row.id),
            is_current=row.id in current,
            set_aside=snapshots.why_set_aside(row),
        )
        for row in rows
    ]
