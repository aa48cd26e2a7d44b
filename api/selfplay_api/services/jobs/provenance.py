"""The stages of a job, and those that made a snapshot's weights."""

from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.store.tables import JobRow, LeagueRow, SnapshotRow, StageRow
from selfplay_league.wire.provenance import Provenance, Stage


class _Span(NamedTuple):
    """Some of one learner's training, by its steps in all."""

    player_id: int
    start: int
    end: int


def of_job(session: Session, job: JobRow) -> Provenance:
    rows = session.scalars(select(StageRow).filter_by(job_id=job.id).order_by(StageRow.id))
    return _provenance(job.league, [_view(row, row.start, row.end) for row in rows])


def of_snapshot(session: Session, snapshot: SnapshotRow) -> Provenance:
    spans, upload = _descent(session, snapshot)
    stages = []
    for span in spans:
        query = select(StageRow).filter_by(player_id=span.player_id).order_by(StageRow.id)
        for row in session.scalars(query.where(StageRow.end > span.start)):
            if row.start < span.end:
                stages.append(_view(row, max(row.start, span.start), min(row.end, span.end)))
    trained = sum(span.end - span.start for span in spans)
    recorded = sum(stage.end - stage.start for stage in stages)
    return _provenance(snapshot.league, stages, upload, unrecorded_steps=trained - recorded)


def _descent(session: Session, snapshot: SnapshotRow) -> tuple[list[_Span], str | None]:
    """The training behind its weights, oldest first, and the upload with which they began.

    The last learner on the way back counts from its first step, even if it has been reset since:
    its earlier snapshots were the opponents of its later ones.
    """
    spans = []
    at: SnapshotRow | None = snapshot
    while at is not None and (at.parent_id or at.steps):
        if at.upload:  # a variant, which has its parent's weights
            at = session.get(SnapshotRow, at.parent_id)
            continue
        start, source = _last_takeover(session, at)
        spans.append(_Span(at.player_id, start, at.steps or 0))
        at = session.get(SnapshotRow, source) if source else None
    return spans[::-1], at.name if at is not None and at.upload else None


def _last_takeover(session: Session, snapshot: SnapshotRow) -> tuple[int, int | None]:
    """When its learner last went on from another player's snapshot, and from which."""
    query = select(SnapshotRow.id, SnapshotRow.parent_id, SnapshotRow.steps).where(
        SnapshotRow.player_id == snapshot.player_id, SnapshotRow.number <= snapshot.number
    )
    own = session.execute(query.order_by(SnapshotRow.number)).all()
    ids = {each.id for each in own}
    found: tuple[int, int | None] = (0, None)
    steps_before = 0
    for each in own:
        if each.parent_id and each.parent_id not in ids:
            found = (steps_before, each.parent_id)
        steps_before = each.steps or 0
    return found


def _provenance(
    league: LeagueRow, stages: list[Stage], upload: str | None = None, unrecorded_steps: int = 0
) -> Provenance:
    return Provenance(
        league=league.name,
        game=league.game,
        options=league.options,
        plugin=league.plugin,
        stages=stages,
        upload=upload,
        unrecorded_steps=unrecorded_steps,
    )


def _view(row: StageRow, start: int, end: int) -> Stage:
    return Stage(
        job=row.job_id,
        work=row.work,
        role=row.role,
        player=row.player.name if row.player else None,
        seed=row.seed,
        request=row.request.model_dump(mode="json") if row.request else None,
        budget=row.budget,
        start=start,
        end=end,
        ends_job=row.ends_job and end == row.end,
        cut_short=row.cut_short,
        rivals=row.rivals,
        conditions=row.conditions,
    )
