"""Which workers may take a job, once it or they have failed, and getting it to one of them."""

from collections import Counter

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.services.jobs import queueing, strikes, workers
from selfplay_api.store.columns import now
from selfplay_api.store.tables import JobRow, WorkerRow
from selfplay_league.wire.fleet import is_for_play, own_queue

# So many workers that are set up alike are enough to say that the fault is the job's.
_MOST_ALIKE = 3
# How long a job is kept for certain workers. They may be live, and yet never come for it.
PATIENCE_SECONDS = 600


def takers(session: Session, job: JobRow) -> list[WorkerRow]:
    """The live workers that serve its queue, and are not set aside from it.

    If all are, those that failed only in other leagues may take it: one league stops no other.
    """
    conduct = strikes.conduct(session)
    serving = [each for each in workers.live(session) if job.queue in each.report.queues]
    sound = [each for each in serving if not conduct[each.name].is_kept_from(job)]
    return sound or [each for each in serving if not conduct[each.name].is_suspect_in(job)]


def second_opinions(session: Session, job: JobRow) -> list[WorkerRow]:
    """The workers that should try a part before its failures count.

    Those that are set up otherwise come first, so that many stale workers cannot outvote one
    sound one.
    """
    tried = {(each.worker, each.setup) for each in job.failures}
    untried = [
        each for each in takers(session, job) if (each.name, workers.setup(each)) not in tried
    ]
    setups = {each.setup for each in job.verdicts}
    if unlike := [each for each in untried if workers.setup(each) not in setups]:
        return unlike
    return untried if len({each.worker for each in job.verdicts}) < _MOST_ALIKE else []


def has_new_setup(session: Session, job: JobRow) -> bool:
    """Whether a worker could take it that is set up unlike all those that failed it."""
    setups = {each.setup for each in job.failures if each.setup}
    return bool(setups) and any(workers.setup(each) not in setups for each in takers(session, job))


def turn_away(session: Session, job: JobRow, worker: str) -> bool:
    """Whether the job is for others. It is then announced again, since its message is used up."""
    others = _kept_for(session, job, worker)
    if others is None:
        return False
    # On the shared queue, an idle worker that must not have it would always get there first.
    reachable = [each for each in others if each.report.has_own_queue]
    queueing.release(session, job, delay=0 if reachable else 1)
    if reachable:
        job.detour = own_queue(_least_busy(session, reachable).name, is_for_play(job.queue))
    return True


def prefer(session: Session, job: JobRow, worker: str | None) -> None:
    """Announce the job to that worker alone, if it can take it."""
    for each in takers(session, job):
        if each.name == worker and each.report.has_own_queue:
            job.detour = own_queue(each.name, is_for_play(job.queue))


def waiting_for(session: Session, job: JobRow) -> str | None:
    """If failures keep it from some of the workers on its queue."""
    if job.failures and second_opinions(session, job):
        return f"another worker, since it failed on {job.failures[-1].worker}"
    if strikes.conduct(session) and not takers(session, job):
        return "a worker that is not set aside; `selfplay workers` says why the others are"
    return None


def _kept_for(session: Session, job: JobRow, worker: str) -> list[WorkerRow] | None:
    """None if this worker may have it."""
    if job.failures and session.scalars(select(now())).one() < _patient_until(job):
        wanted = second_opinions(session, job)
        if wanted:
            return None if worker in {each.name for each in wanted} else wanted
    if not strikes.conduct(session)[worker].is_kept_from(job):
        return None
    allowed = takers(session, job)
    return None if worker in {each.name for each in allowed} else allowed


def _patient_until(job: JobRow) -> float:
    return job.failures[-1].at + PATIENCE_SECONDS


def _least_busy(session: Session, candidates: list[WorkerRow]) -> WorkerRow:
    held = Counter(session.scalars(select(JobRow.worker).where(queueing.LEASED)))
    diverted = select(JobRow.detour).where(queueing.CLAIMABLE, JobRow.detour.is_not(None))
    due = Counter(session.scalars(diverted))

    def load(worker: WorkerRow) -> float:
        jobs = held[worker.name] + due[own_queue(worker.name)]
        return jobs / max(1, len(worker.report.devices))

    return min(candidates, key=load)
