"""Jobs as users see them: starting, reading and cancelling."""

from collections import Counter
from typing import get_args

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session, undefer
from sqlalchemy.orm.attributes import set_committed_value

from selfplay_api.services.jobs import queueing, registry, routing, workers
from selfplay_api.services.leagues import leagues
from selfplay_api.services.operations import files
from selfplay_api.store.paging import Window
from selfplay_api.store.tables import JobLogRow, JobRow, LeagueRow
from selfplay_league.core.errors import Conflict, Forbidden, NotFound
from selfplay_league.core.libraries import LIBRARIES, library_of
from selfplay_league.wire.fleet import generation_of
from selfplay_league.wire.jobs import (
    NO_LIVE_WORKER,
    OPEN_STATES,
    AnyRequest,
    Job,
    JobKind,
    JobLog,
    JobState,
)
from selfplay_league.wire.leagues import Page

A_FREE_WORKER = "a free worker"
# Each move of an exhibition is a job, and they would crowd out all others.
LISTED = leagues.is_kept(JobRow.league_id) & (JobRow.kind != "play")

_ID = bindparam("id", type_=JobRow.id.type)
_LOCK_LEAGUE = (
    select(LeagueRow)
    .where(LeagueRow.id == select(JobRow.league_id).where(JobRow.id == _ID).scalar_subquery())
    .with_for_update(key_share=True)
    .execution_options(populate_existing=True)
)
_LOCK_JOB = (
    select(JobRow)
    .where(JobRow.id == _ID)
    .options(undefer(JobRow.order))
    .with_for_update(key_share=True)
    .execution_options(populate_existing=True)
)
_IS_OPEN = select(JobRow.state.in_(OPEN_STATES)).where(JobRow.id == _ID)


def start(session: Session, league_name: str, request: AnyRequest) -> JobRow:
    league = leagues.lock_usable(session, league_name)
    return registry.by_name()[request.kind].start(session, league, request)


def find(session: Session, id: int) -> JobRow:
    job = session.get(JobRow, id)
    if job is None or job.league.deleted_at:
        raise _missing(id)
    return job


def _missing(id: int) -> NotFound:
    return NotFound(f"there is no job {id}; if there was, it or its league has been deleted")


def lock(session: Session, id: int) -> JobRow:
    """The league's lock first, always, and then the job's."""
    league = session.scalar(_LOCK_LEAGUE, {"id": id})
    job = session.scalar(_LOCK_JOB, {"id": id})
    if league is None or league.deleted_at or job is None:
        raise _missing(id)
    set_committed_value(job, "league", league)  # or it would be read again
    return job


def is_open(session: Session, id: int) -> bool:
    return bool(session.scalar(_IS_OPEN, {"id": id}))


def cancel(session: Session, id: int) -> JobRow:
    """A worker that holds the job learns of this from its next heartbeat."""
    job = lock(session, id)
    if job.state in OPEN_STATES:
        give_up(session, job, "cancelled", f"its {job.kind} job was cancelled")
    elif job.state != "cancelled":
        raise Conflict(f"job {id} has already {job.state}")
    return job


def give_up(
    session: Session, job: JobRow, state: JobState, reason: str, input_at_fault: bool = False
) -> None:
    """Close the job unfinished, and tell whatever was waiting on it."""
    queueing.close(session, job, state, reason if state == "failed" else None)
    with registry.changing(job) as kind:
        kind.abandon(session, job, reason, input_at_fault)


def page(
    session: Session, league: LeagueRow | None, state: JobState | None, window: Window
) -> Page[Job]:
    query = select(JobRow).where(LISTED)
    query = query.filter_by(league_id=league.id) if league else query
    query = query.filter_by(state=state) if state else query
    served = workers.served_queues(session)
    return window.by_key(session, query, JobRow.id, lambda job: view(session, job, served))


def is_sealed(job: JobRow) -> bool:
    return registry.by_name()[job.kind].sealed


def log(session: Session, id: int, window: Window, is_admin: bool) -> Page[JobLog]:
    job = find(session, id)
    if is_sealed(job) and not is_admin:
        raise Forbidden(f"job {id} plays a final, so only an admin may read its log")
    return window.by_key(
        session,
        select(JobLogRow).filter_by(job_id=job.id),
        JobLogRow.attempt,
        lambda row: JobLog.model_validate(row, from_attributes=True),
    )


def view(session: Session, job: JobRow, served: set[str] | None = None) -> Job:
    fields = {name: getattr(job, name, None) for name in Job.model_fields}
    replicas = job.replica_group.members if job.replica_group else []
    waits = job.state in OPEN_STATES and job.lease_ends_at is None
    if job.kind == "play":  # release 0.1.0's clients know only the kinds of `JobKind`
        fields["kind"] = "replay"
        fields["seed"] = None
    elif job.kind not in get_args(JobKind):
        fields["kind"] = registry.kind_of(job).work()
    if is_sealed(job):
        fields["seed"] = None
        fields["notes"] = []
        fields["error"] = job.error and f"see `selfplay final show {job.league.name}`"
    return Job.model_validate(
        fields
        | {
            "league": job.league.name,
            "role": job.role or None,
            "player": job.player and job.player.name,
            "snapshot": job.subject_id,
            "replicas": Counter(each.worker for each in replicas),
            "waiting_for": _waiting_for(session, job, served) if waits else None,
        }
    )


def _missing_worker(session: Session, job: JobRow) -> str:
    league = job.league
    library = library_of(job.league.game or "")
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


def _waiting_for(session: Session, job: JobRow, served: set[str] | None) -> str:
    if job.league.paused:
        return f"`selfplay resume {job.league.name}`"
    digest = job.awaited_file
    if digest and (damage := files.damaged(session, [digest]).get(digest)):
        return f"the stored file {digest}, which {damage}; see `selfplay db verify`"
    if job.queue not in (workers.served_queues(session) if served is None else served):
        return _missing_worker(session, job)
    earlier = queueing.Earlier
    query = select(earlier.kind, earlier.id).join(JobRow, queueing.GOES_FIRST)
    if first := session.execute(query.where(JobRow.id == job.id).order_by(earlier.id)).first():
        return f"the end of {first.kind} job {first.id}"
    return _in_population(session, job) or routing.waiting_for(session, job) or A_FREE_WORKER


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
