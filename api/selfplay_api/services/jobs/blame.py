"""Whose fault a failed attempt is: a file's, a worker's, one snapshot's, or the job's own."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.services.competition import printouts
from selfplay_api.services.jobs import jobs, queueing, routing, strikes, workers
from selfplay_api.services.leagues import snapshots
from selfplay_api.services.operations import files
from selfplay_api.store.columns import now
from selfplay_api.store.tables import JobRow, WorkerRow
from selfplay_api.store.tables.jobs import Failure
from selfplay_league.wire.work import AdmitOrder, Crashed, HandedBack, Order, Refused

MOST_CRASHES = 3
# Of one part, however many workers could still be asked.
MOST_FAILURES = 8
# A snapshot may be slow to load once, on a busy worker.
_CHANCES_OF_A_SNAPSHOT = 2


def failed(session: Session, job: JobRow, outcome: Refused | Crashed | HandedBack) -> None:
    """Release the job for another attempt, or fail it."""
    assert job.order is not None
    assert job.worker is not None
    if damaged := files.damaged(session, job.order.files()):
        for digest, damage in damaged.items():
            queueing.note(job, _about_damage(job.order, digest, damage))
        queueing.release(session, job)
        return

    _record(session, job, job.worker, outcome)
    if isinstance(outcome, HandedBack) or _needs_second_opinion(session, job):
        queueing.release(session, job)
    elif _only_suspects_failed(session, job):
        _strike(session, job, job.failures[-1], "no other worker was there to try")
        _begin_afresh(session, job)
    elif isinstance(outcome, Refused):
        _refused(session, job, job.order, outcome)
    elif job.crashes < MOST_CRASHES:
        queueing.release(session, job, delay=job.crashes)
    else:
        jobs.give_up(session, job, "failed", f"{outcome.error} ({job.crashes} attempts)")


def passed(session: Session, job: JobRow) -> None:
    """The part can be done, so the other workers that failed it are at fault."""
    assert job.order is not None
    assert job.worker is not None
    seated = {each.id for each in job.order.seated()}
    if isinstance(job.order, AdmitOrder):
        seated.add(job.order.snapshot)
    last_by_worker = {each.worker: each for each in job.failures}
    for failure in last_by_worker.values():
        culprit = _culprit(failure)
        if failure.worker != job.worker and (culprit is None or culprit in seated):
            _strike(session, job, failure, f"{job.worker} passed")
    strikes.forgive(session, job.worker, job)
    job.failures = []


def _strike(session: Session, job: JobRow, failure: Failure, which: str) -> None:
    reason = f"it failed job {job.id}, which {which}"
    if not jobs.is_sealed(job):  # any reader may see why a worker is set aside
        reason += f": {failure.outcome.error}"
    strikes.add(session, failure.worker, job, reason)


def _begin_afresh(session: Session, job: JobRow) -> None:
    """Its failures so far were another's fault."""
    job.failures = []
    job.crashes = 0
    queueing.release(session, job)


def _record(
    session: Session, job: JobRow, worker: str, outcome: Refused | Crashed | HandedBack
) -> None:
    row = session.get(WorkerRow, worker)
    failure = Failure(
        worker=worker,
        setup=workers.setup(row) if row else None,
        outcome=outcome,
        at=session.scalars(select(now())).one(),
    )
    # A worker with a broken disk may hand a job back any number of times.
    earlier = [
        each
        for each in job.failures
        if not (each.worker == worker and isinstance(each.outcome, HandedBack))
    ]
    job.failures = [*earlier, failure]
    if isinstance(outcome, Crashed):
        job.crashes += 1
    queueing.note(job, f"it failed on {worker}: {outcome.error}")


def _needs_second_opinion(session: Session, job: JobRow) -> bool:
    return len(job.verdicts) < MOST_FAILURES and bool(routing.second_opinions(session, job))


def _only_suspects_failed(session: Session, job: JobRow) -> bool:
    """A worker that was set aside, and is on trial again, cannot condemn a job by itself."""
    conduct = strikes.conduct(session)
    return all(conduct[each.worker].is_suspect_in(job) for each in job.verdicts)


def _culprit(failure: Failure) -> int | None:
    return failure.outcome.snapshot if isinstance(failure.outcome, Refused) else None


def _refused(session: Session, job: JobRow, order: Order, outcome: Refused) -> None:
    """One snapshot that cannot play must not stop the others from being trained and rated."""
    verdicts = job.verdicts
    chances_used = sum(_culprit(each) == outcome.snapshot for each in verdicts)
    has_chances = chances_used < _CHANCES_OF_A_SNAPSHOT and len(verdicts) < MOST_FAILURES
    if outcome.snapshot and has_chances:
        queueing.release(session, job)
    elif outcome.snapshot in {each.id for each in order.seated() if each.digest}:
        culprit = snapshots.find(session, outcome.snapshot)
        snapshots.set_aside(culprit, f"it failed in a match: {outcome.error}")
        if not jobs.is_sealed(job):
            printouts.keep(session, culprit.id, f"its failure in job {job.id}", outcome.printed)
        queueing.note(job, f"{culprit.name} was set aside")
        _begin_afresh(session, job)
    else:
        refusals = [each.outcome for each in verdicts if isinstance(each.outcome, Refused)]
        errors = dict.fromkeys(each.error for each in refusals)
        input_at_fault = all(each.input_at_fault for each in refusals)
        jobs.give_up(session, job, "failed", "; in another attempt: ".join(errors), input_at_fault)


def _about_damage(order: Order, digest: str, damage: str) -> str:
    names = [each.name for each in order.seated() if each.digest == digest]
    if names:
        return f"{' and '.join(names)} was set aside: its stored file {damage}"
    return f"the stored file {digest} {damage}"
