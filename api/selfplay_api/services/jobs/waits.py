"""What a job is waiting for, in words for its user."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.services.jobs import queueing, routing, workers
from selfplay_api.services.operations import files
from selfplay_api.store.tables import JobRow
from selfplay_league.core.libraries import LIBRARIES, library_of
from selfplay_league.wire.fleet import generation_of
from selfplay_league.wire.jobs import A_FREE_WORKER, NO_LIVE_WORKER, OPEN_STATES


def cause(session: Session, job: JobRow, served: set[str] | None = None) -> str | None:
    """None if it is under way, or has ended."""
    if job.state not in OPEN_STATES or job.lease_ends_at is not None:
        return None
    if job.league.paused:
        return f"`selfplay resume {job.league.name}`"
    digest = job.awaited_file
    if digest and (damage := files.damaged(session, [digest]).get(digest)):
        return f"the stored file {digest}, which {damage}; see `selfplay db verify`"
    if served is None:
        served = workers.served_queues(session)
    if job.queue not in served:
        return _missing_worker(session, job)
    earlier = queueing.Earlier
    query = select(earlier.kind, earlier.id).join(JobRow, queueing.GOES_FIRST)
    if first := session.execute(query.where(JobRow.id == job.id).order_by(earlier.id)).first():
        return f"the end of {first.kind} job {first.id}"
    return _in_population(session, job) or routing.waiting_for(session, job) or A_FREE_WORKER


def _missing_worker(session: Session, job: JobRow) -> str:
    league = job.league
    library = library_of(league.game or "")
    live = [worker.report for worker in workers.live(session)]
    needs = [] if library == "plugin" else [library]
    if needs and live and not any(library in worker.games for worker in live):
        needs = [f"{library} (`{LIBRARIES[library].install}`, and restart it)"]
    if league.plugin:
        needs.append(f"the plugin {league.plugin} (start it with --plugin)")
    if ".gpu" in job.queue:
        needs.append("a GPU")
    if ".confined" in job.queue:
        why = next((f" ({worker.unconfined})" for worker in live if worker.unconfined), "")
        needs.append(f"a way to confine submitted source{why}")
    live_generations = [max(map(generation_of, worker.queues), default=1) for worker in live]
    if any(generation < generation_of(job.queue) for generation in live_generations):
        why = f" (for {', '.join(job.newer_needs)})" if job.newer_needs else ""
        needs.append(f"a release after 0.1.0{why}")
    kind = job.queue.partition(".")[0]
    return f"a worker that has {' and '.join(needs)}, and takes {kind} jobs; {NO_LIVE_WORKER}"


def _in_population(session: Session, job: JobRow) -> str | None:
    if job.kind == "train" and job.player and job.player.contest_id:
        return f"its population's contest, which is job {job.player.contest_id}"
    if job.kind == "contest" and job.state == "queued":
        awaited = queueing.Awaited
        query = select(awaited).join(JobRow, queueing.YET_TO_ENTER).where(JobRow.id == job.id)
        first = session.scalar(query.order_by(awaited.id).limit(1))
        if first and first.player:
            return f"{first.player.name} to end its interval, in job {first.id}"
    return None
