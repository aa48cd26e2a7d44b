"""Jobs as users see them: starting, reading and cancelling."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.services import leagues, players, queueing, workers
from selfplay_api.services.kinds import KINDS
from selfplay_api.store.paging import Window
from selfplay_api.store.tables import JobLogRow, JobRow, LeagueRow
from selfplay_league.errors import Conflict, NotFound
from selfplay_league.games.libraries import LIBRARIES, library_of
from selfplay_league.training.progress import Budget
from selfplay_league.wire.jobs import (
    OPEN_STATES,
    EvaluateRequest,
    Job,
    JobLog,
    JobState,
    TrainRequest,
)
from selfplay_league.wire.leagues import Page


def start(session: Session, league_name: str, request: TrainRequest | EvaluateRequest) -> JobRow:
    league = leagues.lock_usable(session, league_name)
    every_role = isinstance(request, EvaluateRequest) and not request.role
    role = "" if every_role else leagues.role_name(league, request.role)
    if isinstance(request, EvaluateRequest):
        budget = Budget(matches=request.matches)
        return queueing.enqueue(session, league, "evaluate", request.seed, role=role, budget=budget)
    steps = request.steps or (None if request.matches else league.settings.training.steps)
    return queueing.enqueue(
        session,
        league,
        "train",
        request.seed,
        role=role,
        player=players.named(session, league, role, request.player, "learner"),
        budget=Budget(steps=steps, matches=request.matches, target_return=request.target_return),
    )


def find(session: Session, id: int) -> JobRow:
    job = session.get(JobRow, id)
    if job is None:
        raise NotFound(f"there is no job {id}")
    return job


def lock(session: Session, id: int) -> JobRow:
    """The league's lock first, always, and then the job's."""
    job = find(session, id)
    leagues.lock(session, job.league_id)
    session.refresh(job, with_for_update={"key_share": True})
    return job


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
            "player": job.player and job.player.name,
            "snapshot": job.snapshot_id,
            "waiting_for": _waiting_for(session, job, served) if waits else None,
        }
    )


def _missing_worker(session: Session, job: JobRow) -> str:
    league, library = job.league, library_of(job.league.game)
    live = [worker.report for worker in workers.live(session)]
    needs = [] if library == "plugin" else [library]
    if needs and live and not any(library in worker.games for worker in live):
        needs = [f"{library} (`{LIBRARIES[library].install}`, and restart it)"]
    if league.plugin:
        needs.append(f"the plugin {league.plugin} (start it with --plugin)")
    if job.kind == "train" and league.settings.training.needs_gpu:
        needs.append("a GPU")
    return f"a worker that has {' and '.join(needs)}, and takes {job.kind} jobs; none is live"


def _waiting_for(session: Session, job: JobRow, served: set[str] | None) -> str:
    if job.queue not in (workers.served_queues(session) if served is None else served):
        return _missing_worker(session, job)
    earlier = queueing.Earlier
    query = select(earlier.kind, earlier.id).join(JobRow, queueing.GOES_FIRST)
    if first := session.execute(query.where(JobRow.id == job.id).order_by(earlier.id)).first():
        return f"the end of {first.kind} job {first.id}"
    return "a free worker"
