"""Jobs as workers see them: claim, heartbeat, finish.

A result counts once. Each claim raises the job's attempt number, and only the attempt that
holds the lease is heard.
"""

import logging

from sqlalchemy import bindparam, func, select, update
from sqlalchemy.orm import Session

from selfplay_api.services.jobs import (
    blame,
    generations,
    invitations,
    jobs,
    queueing,
    registry,
    replica_groups,
    routing,
    stages,
)
from selfplay_api.services.leagues import snapshots
from selfplay_api.services.operations import files
from selfplay_api.store.columns import now, upsert
from selfplay_api.store.tables import JobLogRow, JobRow, SnapshotRow
from selfplay_league.core.errors import BadInput, Conflict, NotFound
from selfplay_league.wire import work
from selfplay_league.wire.fleet import GENERATION, generation_of

# Nodes are pre-empted through no fault of the job, but a job may also be what kills them.
MOST_LOST_LEASES = 10

# Each worker beats once a second, until that would make more than this many in all.
_HEARTBEATS_A_SECOND = 10

_MAY_CLAIM = select(JobRow.id).where(JobRow.id == bindparam("job"), queueing.CLAIMABLE)
_LEASES = select(func.count()).where(queueing.LEASED)
_OVERDUE = select(JobRow.id).where(JobRow.state == "running", JobRow.lease_ends_at < now())
_RENEW = (
    update(JobRow)
    .where(JobRow.id == bindparam("job"), JobRow.attempt == bindparam("number"))
    .where(JobRow.lease_ends_at.is_not(None))
    .values(
        lease_ends_at=now() + bindparam("seconds"),
        progress=func.coalesce(bindparam("so_far", type_=JobRow.progress.type), JobRow.progress),
    )
    .returning(JobRow.worker)
    .execution_options(synchronize_session=False)
)

log = logging.getLogger(__name__)


def claim(
    session: Session, id: int, request: work.ClaimRequest, lease_seconds: float
) -> work.Claim | None:
    """None if the job is not waiting for a worker, as when its id was delivered twice, or
    not for this one."""
    worker = request.worker
    job = jobs.lock(session, id)
    if not session.scalar(_MAY_CLAIM, {"job": id}) or routing.turn_away(session, job, worker):
        return None
    pace = max(1, session.scalars(_LEASES).one() / _HEARTBEATS_A_SECOND)
    announced_on = job.queue
    try:
        with registry.changing(job) as kind:
            order = kind.order(session, job)
        if order:
            _check_seated(session, order)
            if request.generation < GENERATION:
                queueing.keep_for_newer(job, kind, generations.needs_of_order(session, job, order))
    except (BadInput, NotFound) as error:
        jobs.give_up(session, job, "failed", str(error))
        return None
    if order is None:
        job.saved = job.saved.model_copy(update={"fraction": 1})
        queueing.close(session, job, "succeeded")
        return None
    job.awaited_file = min(files.damaged(session, order.files()), default=None)
    is_other_work = job.queue != announced_on  # which may need a GPU
    if job.awaited_file or is_other_work or generation_of(job.queue) > request.generation:
        queueing.release(session, job)
        return None
    if isinstance(order, work.TrainOrder):
        invitations.set_group(session, job, replica_groups.form(session, job, order, request))
    job.state = "running"
    job.worker = worker
    job.order = order
    job.attempt += 1
    job.lease_ends_at = now() + lease_seconds
    return work.Claim(
        attempt=job.attempt,
        lease_seconds=lease_seconds,
        heartbeat_seconds=min(pace, lease_seconds / 4),
        order=order,
        rendezvous=job.replica_group.rendezvous if job.replica_group else None,
    )


def _check_seated(session: Session, order: work.Order) -> None:
    """A job that cannot do without a snapshot that fails to play would go round for ever."""
    ids = [each.id for each in order.seated() if each.digest]
    faulty = select(SnapshotRow).where(SnapshotRow.id.in_(ids), SnapshotRow.fault.is_not(None))
    if ids and (snapshot := session.scalar(faulty.limit(1))):
        snapshots.check_not_set_aside(snapshot)


def heartbeat(session: Session, id: int, beat: work.Heartbeat, lease_seconds: float) -> None:
    renewal = {
        "job": id,
        "number": beat.attempt,
        "seconds": lease_seconds,
        "so_far": beat.progress,
    }
    worker = session.scalar(_RENEW, renewal)
    if worker is None:
        raise _superseded(jobs.find(session, id), beat.attempt)
    _keep_log(session, id, beat.attempt, worker, beat.log)


def finish(session: Session, id: int, report: work.Finish) -> None:
    """Sending the same report again, as after a lost answer, changes nothing."""
    job = jobs.lock(session, id)
    outcome = report.outcome
    if report.attempt == job.reported_attempt:
        return
    if report.attempt != job.attempt or job.lease_ends_at is None:
        raise _superseded(job, report.attempt)
    job.reported_attempt = report.attempt
    _keep_log(session, id, job.attempt, job.worker or "", _log_of(session, job, report))
    log.info("attempt ended", extra={"job": id, "attempt": job.attempt, "outcome": outcome.kind})

    match outcome:
        case work.HandedBack(error=None):
            queueing.release(session, job)
        case work.HandedBack() | work.Crashed() | work.Refused():
            blame.failed(session, job, outcome)
        case _:
            _accept(session, job, outcome)


def _log_of(session: Session, job: JobRow, report: work.Finish) -> str:
    match report.outcome:
        case work.HandedBack(error=error) if error:
            return error
        case work.Crashed(error=error) if job.order and files.damaged(session, job.order.files()):
            # A worker of release 0.1.0 that fails to fetch a file sends its last job's output.
            return error
    return report.log


def _accept(session: Session, job: JobRow, outcome: work.Outcome) -> None:
    order = job.order
    assert order is not None
    if not order.is_answered_by(outcome.kind):
        raise BadInput(f"job {job.id} is of the kind {order.kind}, not {outcome.kind}")
    if missing := set(outcome.files()) - files.touch(session, *outcome.files()):
        raise BadInput(f"the outcome names a file that was not uploaded: {min(missing)}")
    if not isinstance(outcome, work.Weighed):  # which only prepares a part
        blame.passed(session, job)
    if isinstance(outcome, work.Trained):
        replica_groups.record_attendance(session, job, outcome.attendance)
    with registry.changing(job) as kind:
        job.saved = kind.apply(session, job, order, outcome)
    if isinstance(outcome, work.Played):
        stages.record_matches(session, job, order, outcome)
    job.crashes = 0
    job.lost_leases = 0
    if job.saved.fraction >= 1:
        queueing.close(session, job, "succeeded")
    else:
        queueing.release(session, job)


def note_replica_fault(session: Session, id: int, fault: work.ReplicaFault) -> None:
    """It is only told. What becomes of the part is for its leader to report."""
    job = jobs.lock(session, id)
    if job.state != "cancelled":  # which ends the leader, so that the others always lose it
        queueing.note(job, f"a replica failed on {fault.worker}: {fault.error}")


def overdue(session: Session) -> list[int]:
    return list(session.scalars(_OVERDUE))


def expire(session: Session, id: int) -> None:
    job = jobs.lock(session, id)
    if id not in overdue(session):
        return
    log.warning("lease lost", extra={"job": id, "attempt": job.attempt, "worker": job.worker})
    job.lost_leases += 1
    if job.lost_leases < MOST_LOST_LEASES:
        queueing.release(session, job)
    else:
        reason = f"its worker fell silent in {job.lost_leases} attempts in a row"
        jobs.give_up(session, job, "failed", reason)


def release_all(session: Session) -> None:
    """For a server that knows that its workers died with it."""
    for job in queueing.open_jobs(session):
        queueing.release(session, job)


def _keep_log(session: Session, id: int, attempt: int, worker: str, text: str | None) -> None:
    if text:
        row = upsert(session, JobLogRow).values(
            job_id=id, attempt=attempt, worker=worker, text=text
        )
        key = [JobLogRow.job_id, JobLogRow.attempt]
        session.execute(row.on_conflict_do_update(index_elements=key, set_={"text": text}))


def _superseded(job: JobRow, attempt: int) -> Conflict:
    why = "the job was cancelled" if job.state == "cancelled" else "it does not hold the lease"
    return Conflict(f"attempt {attempt} of job {job.id} is over: {why}")
