"""The fleet's queues and jobs."""

from collections import Counter
from functools import partial
from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from selfplay_api.dashboard.paging import Paging
from selfplay_api.dashboard.queries import overview
from selfplay_api.dashboard.queries.isolation import unless_broken
from selfplay_api.services.jobs import jobs, queueing, registry, workers
from selfplay_api.store.columns import now
from selfplay_api.store.tables import JobLogRow, JobRow, LeagueRow
from selfplay_league.wire.jobs import OPEN_STATES, Job, JobState

_MOST_ATTEMPTS = 10
_MOST_OPEN = 4


class ShownJob(Job):
    """Its `role` is set only in a league that has several."""

    if_cancelled: str | None
    """What that would do, while it is open."""


class Queue(NamedTuple):
    name: str
    running: int
    waiting: int
    longest_wait: float | None
    workers: int


def queues(session: Session) -> list[Queue]:
    """Those that have work."""
    serving = Counter(name for each in workers.live(session) for name in each.report.queues)
    waits = JobRow.lease_ends_at.is_(None)
    query = select(
        JobRow.queue,
        func.count(JobRow.lease_ends_at),
        func.count().filter(waits),
        func.max(now() - JobRow.ready_at).filter(waits),
    )
    query = query.where(JobRow.state.in_(OPEN_STATES)).group_by(JobRow.queue).order_by(JobRow.queue)
    return [
        Queue(name, running, waiting, longest, serving[name])
        for name, running, waiting, longest in session.execute(query)
    ]


def counts(session: Session) -> Counter[str]:
    """Jobs, by state."""
    query = select(JobRow.state, func.count()).where(jobs.LISTED).group_by(JobRow.state)
    return Counter(dict(session.execute(query).all()))


def shown(session: Session, row: JobRow, served: set[str] | None = None) -> ShownJob:
    job = jobs.view(session, row, served)
    additions = {
        "role": job.role if overview.has_several_roles(session, row.league) else None,
        "if_cancelled": registry.kind_of(row).if_cancelled() if job.open else None,
    }
    return ShownJob.model_validate(dict(job) | additions)


def job_page(
    session: Session, state: JobState | None, paging: Paging
) -> dict[int, ShownJob | None]:
    """By id: running jobs, queued ones and the rest, each newest first. A broken one has None."""
    query = select(JobRow.id).where(jobs.LISTED)
    if state:
        query = query.where(JobRow.state == state)
    query = query.order_by(JobRow.state != "running", JobRow.state != "queued", JobRow.id.desc())
    ids = session.scalars(query.offset(paging.shown.start).limit(paging.size)).all()
    served = workers.served_queues(session)

    def read(id: int) -> ShownJob:
        return shown(session, jobs.find(session, id), served)

    return {id: unless_broken(session, f"job {id}", partial(read, id)) for id in ids}


def open_jobs(session: Session, league: LeagueRow) -> list[ShownJob]:
    """The league's first open jobs, leaving out those that every new snapshot brings."""
    rows = queueing.open_jobs(session, JobRow.league_id == league.id, ~JobRow.background)
    return [shown(session, row) for row in rows[:_MOST_OPEN]]


def last_logs(session: Session, job: int) -> list[JobLogRow]:
    """Newest first."""
    query = select(JobLogRow).filter_by(job_id=job).order_by(JobLogRow.attempt.desc())
    return list(session.scalars(query.where(JobLogRow.text != "").limit(_MOST_ATTEMPTS)))
