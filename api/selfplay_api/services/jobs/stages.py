"""Recording what each finished part ran under. Parts that were alike share a row."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.store.tables import JobRow, PlayerRow, SnapshotRow, StageRow, WorkerRow
from selfplay_league.core.libraries import library_of
from selfplay_league.core.population import PopulationSettings
from selfplay_league.core.settings import LeagueSettings
from selfplay_league.wire.provenance import Conditions, Versions
from selfplay_league.wire.work import Order, Played, Trained, TrainOrder


def record_training(session: Session, job: JobRow, order: TrainOrder, outcome: Trained) -> None:
    """Call it before the part's steps are added to its learner's."""
    learner = job.player
    assert learner is not None
    group = job.replica_group
    conditions = Conditions(
        settings=_learners_own(order),
        curriculum=order.curriculum_version,
        replicas=len(group.members) - len(outcome.attendance.absent) if group else 1,
        device=outcome.device or (group.members[0].device.partition(":")[0] if group else "cpu"),
        versions=outcome.versions or _reported_versions(session, job),
    )
    steps = outcome.progress.steps - order.done.steps
    stage = _stage(session, job, order, conditions, start=learner.steps)
    stage.player_id = learner.id
    stage.budget = order.budget
    stage.end = learner.steps + steps
    stage.ends_job = outcome.progress.fraction >= 1
    ran_its_course = stage.ends_job or steps >= order.snapshot_in
    stage.cut_short |= not ran_its_course or outcome.attendance.broken
    stage.rivals = sorted({*stage.rivals, *_rivals(session, learner, order)})


def record_matches(session: Session, job: JobRow, order: Order, outcome: Played) -> None:
    """Call it once the job has taken in the outcome."""
    conditions = Conditions(
        settings=order.settings,
        curriculum=order.curriculum_version,
        replicas=1,
        device=outcome.device,
        versions=outcome.versions or _reported_versions(session, job),
    )
    done = getattr(order, "done", None)
    stage = _stage(session, job, order, conditions, start=done.steps if done else 0)
    stage.end = max(stage.start, job.saved.steps)
    stage.ends_job = job.saved.fraction >= 1


def _stage(
    session: Session, job: JobRow, order: Order, conditions: Conditions, start: int
) -> StageRow:
    """The job's last stage of that kind of work, or a new one if the conditions have changed."""
    alike = select(StageRow).filter_by(job_id=job.id, work=order.kind)
    stage = session.scalar(alike.order_by(StageRow.id.desc()).limit(1))
    if stage is None or stage.conditions != conditions:
        stage = StageRow(
            league_id=job.league_id,
            job_id=job.id,
            work=order.kind,
            role=getattr(order, "role", job.role),
            seed=job.seed,
            request=job.request,
            start=start,
            end=start,
            ends_job=False,
            cut_short=False,
            rivals=[],
            conditions=conditions,
        )
        session.add(stage)
    return stage


def _learners_own(order: TrainOrder) -> LeagueSettings:
    """The service has worked the population's values into them already."""
    settings = order.settings
    population = PopulationSettings(interval=settings.population.interval)  # which ends parts
    return settings.model_copy(update={"population": population})


def _reported_versions(session: Session, job: JobRow) -> Versions:
    """A worker of release 0.1.0 tells them only when it says that it is there."""
    worker = session.get(WorkerRow, job.worker)
    if worker is None:
        return Versions()
    game = worker.report.games.get(library_of(job.league.game or ""))
    return Versions(product=worker.report.version, game=game)


def _rivals(session: Session, learner: PlayerRow, order: TrainOrder) -> list[str]:
    seated = SnapshotRow.id.in_([each.id for each in order.opponents if each.digest])
    owners = select(PlayerRow).join(SnapshotRow, SnapshotRow.player_id == PlayerRow.id)
    return [
        each.name if each.role == learner.role else f"{each.name} as {each.role}"
        for each in session.scalars(owners.where(seated, PlayerRow.id != learner.id))
    ]
