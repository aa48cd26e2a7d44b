"""Jobs as users see them: starting, reading and cancelling."""

from collections import Counter
from typing import get_args

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session, undefer
from sqlalchemy.orm.attributes import set_committed_value

from selfplay_api.services.jobs import queueing, registry, waits, workers
from selfplay_api.services.leagues import leagues
from selfplay_api.store.paging import Window
from selfplay_api.store.tables import JobLogRow, JobRow, LeagueRow
from selfplay_league.core.errors import Conflict, Forbidden, NotFound
from selfplay_league.wire.jobs import OPEN_STATES, AnyRequest, Job, JobKind, JobLog, JobState
from selfplay_league.wire.leagues import Page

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


def require_unsealed(job: JobRow, what: str) -> None:
    """For all but admins."""
    if is_sealed(job):
        raise Forbidden(
            f"job {job.id} plays a final or an exhibition, so only an admin may read its {what}"
        )


def log(session: Session, id: int, window: Window, is_admin: bool) -> Page[JobLog]:
    job = find(session, id)
    if not is_admin:
        require_unsealed(job, "log")
    return window.by_key(
        session,
        select(JobLogRow).filter_by(job_id=job.id),
        JobLogRow.attempt,
        lambda row: JobLog.model_validate(row, from_attributes=True),
    )


def view(session: Session, job: JobRow, served: set[str] | None = None) -> Job:
    """`served` are the queues that live workers serve, where the caller knows them already."""
    replicas = job.replica_group.members if job.replica_group else []
    fields = {name: getattr(job, name, None) for name in Job.model_fields}
    fields |= {
        "kind": _shown_kind(job),
        "league": job.league.name,
        "role": job.role or None,
        "player": job.player and job.player.name,
        "snapshot": job.subject_id,
        "replicas": Counter(each.worker for each in replicas),
        "waiting_for": waits.cause(session, job, served),
    }
    if is_sealed(job):
        fields["seed"] = None
        fields["notes"] = []
        fields["error"] = job.error and registry.kind_of(job).sealed_error(job)
    return Job.model_validate(fields)


def _shown_kind(job: JobRow) -> str:
    """The clients of release 0.1.0 know only the kinds of `JobKind`."""
    if job.kind in get_args(JobKind):
        return job.kind
    return "replay" if job.kind == "play" else registry.kind_of(job).work()
