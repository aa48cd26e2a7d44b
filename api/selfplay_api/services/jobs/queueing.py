"""Opening and closing jobs, and which of them a worker may take."""

import random
from collections import Counter

from sqlalchemy import ColumnElement, and_, exists, or_, select
from sqlalchemy.orm import Session, aliased

from selfplay_api.store.columns import now
from selfplay_api.store.database import wake, wake_scheduler
from selfplay_api.store.tables import JobRow, LeagueRow
from selfplay_league.core.libraries import library_of
from selfplay_league.matchmaking.lineups import new_seed
from selfplay_league.wire.fleet import queue_name
from selfplay_league.wire.jobs import OPEN_STATES, JobKind, JobState, WorkKind

Earlier = aliased(JobRow)

# What must end first: the game's description, a learner's earlier training or gate, and the uploads
# that a job which plays snapshots may have been asked about.
GOES_FIRST = and_(
    Earlier.league_id == JobRow.league_id,
    Earlier.id < JobRow.id,
    Earlier.state.in_(OPEN_STATES),
    Earlier.kind.in_(("describe", "train", "gate", "admit")),  # lets the index pass over a backlog
    or_(
        Earlier.kind == "describe",
        and_(
            JobRow.kind.in_(("train", "gate")),
            Earlier.kind == JobRow.kind,
            Earlier.player_id == JobRow.player_id,
        ),
        and_(JobRow.awaits_uploads, Earlier.kind == "admit"),
    ),
)

CLAIMABLE: ColumnElement[bool] = and_(
    JobRow.state.in_(OPEN_STATES),
    JobRow.lease_ends_at.is_(None),
    ~exists().where(GOES_FIRST),
    ~exists().where(LeagueRow.id == JobRow.league_id, LeagueRow.paused).correlate(JobRow),
)


def work_of(job: JobRow) -> WorkKind:
    """What its next part asks of a worker."""
    if job.kind == "exploit":
        return "evaluate" if job.snapshot else "train"
    return "evaluate" if job.kind == "gate" else job.kind


def queue_for(league: LeagueRow, kind: WorkKind) -> str:
    gpu = kind == "train" and league.settings.training.needs_gpu
    confined = kind != "describe" and league.settings.submissions.source
    return queue_name(kind, library_of(league.game or ""), league.plugin, gpu, confined)


def enqueue(
    session: Session, league: LeagueRow, kind: JobKind, seed: int | None = None, **columns: object
) -> JobRow:
    """The row is the outbox: the scheduler announces the job once it has been committed."""
    job = JobRow(
        league=league,
        kind=kind,
        seed=new_seed(random.SystemRandom()) if seed is None else seed,
        **columns,
    )
    job.queue = queue_for(league, work_of(job))
    session.add(job)
    session.flush()
    wake_scheduler(session)
    return job


def release(session: Session, job: JobRow, delay: float = 0) -> None:
    """End the attempt, and let the job wait for a worker again."""
    job.lease_ends_at = job.order = job.pending = job.announced_at = None
    job.progress, job.ready_at = job.saved, now() + delay
    wake_scheduler(session)


def close(session: Session, job: JobRow, state: JobState, error: str | None = None) -> None:
    release(session, job)
    job.state, job.error, job.finished_at = state, error, now()
    session.flush()
    wake(session, end_of(job.id))


def end_of(id: int) -> str:
    """The topic on which to wait for a job to end."""
    return f"job {id} has ended"


def pending_matches(session: Session, league: LeagueRow) -> Counter[int]:
    """By snapshot, the matches that evaluate jobs are playing now."""
    query = select(JobRow.pending).filter_by(state="running", kind="evaluate", league_id=league.id)
    total = Counter[int]()
    for pending in session.scalars(query):
        total.update(pending)
    return total


def open_jobs(session: Session, *conditions: ColumnElement[bool]) -> list[JobRow]:
    query = select(JobRow).where(JobRow.state.in_(OPEN_STATES), *conditions)
    return list(session.scalars(query.order_by(JobRow.id)))
