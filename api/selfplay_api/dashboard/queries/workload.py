"""The fleet's queues and jobs."""

from collections import Counter
from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from selfplay_api.services.jobs import jobs, workers
from selfplay_api.store.columns import now
from selfplay_api.store.tables import JobLogRow, JobRow
from selfplay_league.wire.jobs import OPEN_STATES, Job, JobState

PAGE = 20
_MOST_ATTEMPTS = 10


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


def job_page(session: Session, state: JobState | None, page: int) -> list[Job]:
    """Running jobs, then queued ones, then the rest, each newest first."""
    query = select(JobRow).filter_by(state=state) if state else select(JobRow)
    query = query.where(jobs.LISTED)
    query = query.order_by(JobRow.state != "running", JobRow.state != "queued", JobRow.id.desc())
    rows = session.scalars(query.offset((page - 1) * PAGE).limit(PAGE))
    served = workers.served_queues(session)
    return [jobs.view(session, row, served) for row in rows]


def last_logs(session: Session, job: int) -> list[JobLogRow]:
    """Newest first."""
    query = select(JobLogRow).filter_by(job_id=job).order_by(JobLogRow.attempt.desc())
    return list(session.scalars(query.where(JobLogRow.text != "").limit(_MOST_ATTEMPTS)))
