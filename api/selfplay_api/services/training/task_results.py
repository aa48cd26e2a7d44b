"""How learners and snapshots did at their tasks."""

from collections import defaultdict
from collections.abc import Mapping

from sqlalchemy import Select, select
from sqlalchemy.orm import Session, contains_eager

from selfplay_api.services.leagues import snapshots
from selfplay_api.store.paging import Window
from selfplay_api.store.tables import JobRow, LeagueRow, PlayerRow, SnapshotRow, TaskReportRow
from selfplay_league.core.spec import Mode
from selfplay_league.core.task_results import TaskReport, task_scores
from selfplay_league.wire.leagues import Page
from selfplay_league.wire.tasks import SnapshotTasks, TaskResults


def record_training(session: Session, job: JobRow, curriculum: int, report: TaskReport) -> None:
    assert job.player is not None
    if report.tasks:
        session.add(
            TaskReportRow(
                job_id=job.id,
                mode="training",
                curriculum=curriculum,
                player=job.player,
                steps=job.player.steps,
                report=report,
            )
        )


def record_evaluation(
    session: Session, job: JobRow, curriculum: int, mode: Mode, reports: Mapping[int, TaskReport]
) -> None:
    for id, report in reports.items():
        snapshot = snapshots.find(session, id)
        if report.tasks:
            session.add(
                TaskReportRow(
                    job_id=job.id,
                    mode=mode,
                    curriculum=curriculum,
                    player=snapshot.player,
                    snapshot=snapshot,
                    steps=snapshot.steps,
                    report=report,
                )
            )


def over_time(
    session: Session, league: LeagueRow, mode: Mode | None, player: str | None, window: Window
) -> Page[TaskResults]:
    query = _reports(league, mode, player).options(contains_eager(TaskReportRow.player))
    return window.by_key(session, query, TaskReportRow.id, _view)


def _reports(league: LeagueRow, mode: Mode | None, player: str | None) -> Select[TaskReportRow]:
    query = select(TaskReportRow).join(PlayerRow).where(PlayerRow.league_id == league.id)
    if mode:
        query = query.where(TaskReportRow.mode == mode)
    if player:
        query = query.where(PlayerRow.name == player)
    return query


def _view(row: TaskReportRow) -> TaskResults:
    columns = {
        "id": row.id,
        "mode": row.mode,
        "curriculum": row.curriculum,
        "steps": row.steps,
        "created_at": row.created_at,
        "job": row.job_id,
        "player": row.player.name,
        "snapshot": row.snapshot_id,
    }
    return TaskResults.model_validate(dict(task_scores(row.report)) | columns)


def by_snapshot(
    session: Session,
    league: LeagueRow,
    mode: Mode,
    snapshot: int | None = None,
    player: str | None = None,
) -> list[SnapshotTasks]:
    """Best first."""
    is_wanted = SnapshotRow.id == snapshot if snapshot else SnapshotRow.state == "active"
    query = (
        _reports(league, mode, player)
        .join(SnapshotRow, TaskReportRow.snapshot)
        .where(is_wanted, TaskReportRow.curriculum >= league.rated_since)
    )
    reports = defaultdict(list)
    for row in session.scalars(query.order_by(TaskReportRow.id)):
        reports[row.snapshot].append(row.report)
    found = [
        SnapshotTasks(**dict(task_scores(TaskReport.total(own))), snapshot=each.id, name=each.name)
        for each, own in reports.items()
        if each
    ]
    return sorted(found, key=lambda each: (-each.weighted_score, each.snapshot))
