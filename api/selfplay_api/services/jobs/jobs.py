"""Jobs as users see them: starting, reading and cancelling."""

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session, undefer
from sqlalchemy.orm.attributes import set_committed_value

from selfplay_api.services.jobs import queueing, workers
from selfplay_api.services.jobs.kinds import KINDS
from selfplay_api.services.leagues import leagues, players, snapshots
from selfplay_api.services.rating import matches
from selfplay_api.store.paging import Window
from selfplay_api.store.tables import JobLogRow, JobRow, LeagueRow
from selfplay_league.core.errors import Conflict, NotFound
from selfplay_league.core.libraries import LIBRARIES, library_of
from selfplay_league.core.progress import Budget
from selfplay_league.wire.jobs import (
    OPEN_STATES,
    AnyRequest,
    EvaluateRequest,
    ExploitRequest,
    GateRequest,
    Job,
    JobLog,
    JobState,
    Replay,
    ReplayRequest,
    TrainRequest,
)
from selfplay_league.wire.leagues import Page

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
    role, player, budget = _role(session, league, request), None, Budget()
    match request:
        case TrainRequest():
            player = players.named(session, league, role, request.player, "learner")
            limits = request.model_dump(include=set(Budget.model_fields))
            if not (request.steps or request.matches or request.seconds):
                limits["steps"] = league.settings.of_learner(player.name).training.steps
            budget, names = Budget(**limits), [request.start] if request.start else []
        case ExploitRequest():
            budget = Budget(steps=request.steps or league.settings.training.steps)
            names = [request.snapshot]
        case ReplayRequest():
            names = list(request.snapshots)
        case EvaluateRequest():
            budget, names = Budget(matches=request.matches), list(request.snapshots)
        case GateRequest():
            budget = Budget(matches=2 * request.max_pairs)
            names = [request.candidate, request.against]
    for name in names if league.spec else ():
        snapshots.named(session, league, role, name)
    columns = {"role": role, "player": player, "budget": budget, "request": request}
    return queueing.enqueue(
        session,
        league,
        request.kind,
        request.seed,
        awaits_uploads=bool(names) or request.kind == "evaluate",
        **columns,
    )


def _role(session: Session, league: LeagueRow, request: AnyRequest) -> str:
    if isinstance(request, ReplayRequest) and request.match:
        return matches.find(session, request.match, league).round.role
    if isinstance(request, TrainRequest) and (own := league.settings.learners.get(request.player)):
        return leagues.role_name(session, league, request.role or own.role)
    if isinstance(request, EvaluateRequest) and not (request.role or request.snapshots):
        return ""  # every role
    return leagues.role_name(session, league, request.role)


def replay_file(session: Session, id: int) -> str:
    job = find(session, id)
    if job.kind == "replay" and job.state in OPEN_STATES:
        raise Conflict(f"job {id} is {job.state}; its replay comes when it has succeeded")
    if not (isinstance(job.result, Replay) and job.result.native):
        raise NotFound(f"job {id} has no replay in its game's own format")
    return job.result.native


def find(session: Session, id: int) -> JobRow:
    job = session.get(JobRow, id)
    if job is None:
        raise NotFound(f"there is no job {id}")
    return job


def lock(session: Session, id: int) -> JobRow:
    """The league's lock first, always, and then the job's."""
    league = session.scalar(_LOCK_LEAGUE, {"id": id})
    if league is None:
        raise NotFound(f"there is no job {id}")
    job = session.scalars(_LOCK_JOB, {"id": id}).one()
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
    KINDS[job.kind].abandon(session, job, reason, input_at_fault)


def page(
    session: Session, league: LeagueRow | None, state: JobState | None, window: Window
) -> Page[Job]:
    query = select(JobRow)
    query = query.filter_by(league_id=league.id) if league else query
    query = query.filter_by(state=state) if state else query
    served = workers.served_queues(session)
    return window.by_key(session, query, JobRow.id, lambda job: view(session, job, served))


def log(session: Session, id: int, window: Window) -> Page[JobLog]:
    return window.by_key(
        session,
        select(JobLogRow).filter_by(job_id=find(session, id).id),
        JobLogRow.attempt,
        lambda row: JobLog.model_validate(row, from_attributes=True),
    )


def view(session: Session, job: JobRow, served: set[str] | None = None) -> Job:
    fields = {name: getattr(job, name, None) for name in Job.model_fields if name != "snapshot"}
    waits = job.state in OPEN_STATES and job.lease_ends_at is None
    return Job.model_validate(
        fields
        | {
            "league": job.league.name,
            "role": job.role or None,
            "player": job.player and job.player.name,
            "snapshot": job.snapshot_id,
            "waiting_for": _waiting_for(session, job, served) if waits else None,
        }
    )


def _missing_worker(session: Session, job: JobRow) -> str:
    league, library = job.league, library_of(job.league.game or "")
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
    kind = job.queue.partition(".")[0]
    return f"a worker that has {' and '.join(needs)}, and takes {kind} jobs; none is live"


def _waiting_for(session: Session, job: JobRow, served: set[str] | None) -> str:
    if job.league.paused:
        return f"`selfplay resume {job.league.name}`"
    if job.queue not in (workers.served_queues(session) if served is None else served):
        return _missing_worker(session, job)
    earlier = queueing.Earlier
    query = select(earlier.kind, earlier.id).join(JobRow, queueing.GOES_FIRST)
    if first := session.execute(query.where(JobRow.id == job.id).order_by(earlier.id)).first():
        return f"the end of {first.kind} job {first.id}"
    return "a free worker"
