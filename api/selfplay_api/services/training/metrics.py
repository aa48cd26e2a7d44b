"""Training metrics."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session, contains_eager

from selfplay_api.store.paging import Window
from selfplay_api.store.tables import JobRow, LeagueRow, MetricRow, PlayerRow
from selfplay_league.core.progress import Measurement
from selfplay_league.wire.leagues import Metric, Page


def record(
    session: Session,
    job: JobRow,
    start: int,
    measurements: Sequence[Measurement],
    snapshot: int | None,
) -> None:
    """Store a part's measurements, which began at `start` steps and ended with `snapshot`."""
    session.add_all(
        MetricRow(
            job_id=job.id,
            player_id=job.player_id,
            steps=start + each.steps,
            values=each.values,
            snapshot_id=snapshot if each is measurements[-1] else None,
        )
        for each in measurements
    )


def page(
    session: Session, league: LeagueRow, player: str | None, job: int | None, window: Window
) -> Page[Metric]:
    query = select(MetricRow).join(PlayerRow).where(PlayerRow.league_id == league.id)
    if player:
        query = query.where(PlayerRow.name == player)
    if job:
        query = query.where(MetricRow.job_id == job)
    query = query.options(contains_eager(MetricRow.player))
    return window.by_key(session, query, MetricRow.id, _view)


def _view(row: MetricRow) -> Metric:
    return Metric(
        id=row.id,
        job=row.job_id,
        player=row.player.name,
        role=row.player.role,
        steps=row.steps,
        values=row.values,
        snapshot=row.snapshot_id,
    )
