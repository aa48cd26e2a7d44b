"""Deleting the old jobs, logs and metrics of leagues whose [retention] asks for that.

Old exhibitions go in every league.
"""

from collections.abc import Iterator

from sqlalchemy import ColumnElement, select

from selfplay_api.services.leagues import leagues
from selfplay_api.services.training import health
from selfplay_api.store import ownership
from selfplay_api.store.columns import now
from selfplay_api.store.database import Database
from selfplay_api.store.pacing import PacedWrites
from selfplay_api.store.tables import (
    Base,
    JobLogRow,
    JobRow,
    LeagueRow,
    MetricRow,
    PlayerRow,
    StageRow,
)

_EXHIBITION_DAYS = 7  # after its last move
_DAY = 86_400


def trim(database: Database) -> Iterator[None]:
    """Yields after each short write. Matches, ratings and results by task are never touched."""
    with database.read() as session:
        rules = session.execute(
            select(LeagueRow.id, LeagueRow.settings).where(leagues.EXISTS)
        ).all()
        moment = session.scalars(select(now())).one()
    writes = PacedWrites(database)
    for league_id, settings in rules:
        moves = (JobRow.league_id == league_id) & (JobRow.kind == "play")
        stale = JobRow.created_at < moment - _DAY * _EXHIBITION_DAYS
        yield from _delete(writes, JobRow, moves & stale)
        retention = settings.retention
        if retention.job_days is not None:
            old = _finished_before(league_id, moment - _DAY * retention.job_days)
            # What trained a snapshot is told for as long as there is that snapshot.
            of_old = StageRow.job_id.in_(select(JobRow.id).where(old))
            yield from _delete(writes, StageRow, of_old & StageRow.player_id.is_(None))
            yield from _delete(writes, JobRow, old)
        if retention.log_days is not None:
            old = _finished_before(league_id, moment - _DAY * retention.log_days)
            of_old = JobLogRow.job_id.in_(select(JobRow.id).where(old))
            yield from _delete(writes, JobLogRow, of_old)
        if retention.metric_days is not None:
            yield from _thin_metrics(writes, league_id, moment - _DAY * retention.metric_days)


def _finished_before(league_id: int, moment: float) -> ColumnElement[bool]:
    return (JobRow.league_id == league_id) & (JobRow.finished_at < moment)


def _thin_metrics(writes: PacedWrites, league_id: int, before: float) -> Iterator[None]:
    """Each snapshot's measurement stays, and so do those that health is judged by."""
    learners = select(PlayerRow.id).filter_by(league_id=league_id, kind="learner")
    with writes.database.read() as session:
        judged = {id: health.metrics_judged(session, id) for id in session.scalars(learners).all()}
    for player_id, kept in judged.items():
        old = (MetricRow.player_id == player_id) & (MetricRow.created_at < before)
        spare = MetricRow.snapshot_id.is_(None) & MetricRow.id.not_in(kept)
        yield from _delete(writes, MetricRow, old & spare)


def _delete(writes: PacedWrites, row: type[Base], which: ColumnElement[bool]) -> Iterator[None]:
    return ownership.delete_rows(writes, Base.metadata.tables[row.__tablename__], which)
