"""Telling workers of the jobs that wait. The rows decide; a message is only a hint."""

from collections import defaultdict
from typing import Protocol

from sqlalchemy import select, update

from selfplay_api.services import queueing, workers
from selfplay_api.store.columns import now
from selfplay_api.store.database import Database
from selfplay_api.store.tables import JobRow


class Broker(Protocol):
    """Carries job ids to workers, and may lose or repeat them. Raises `Unavailable`."""

    def publish(self, job: int, queue: str) -> None: ...

    def depth(self, queue: str) -> int:
        """How many ids the queue holds."""


def announce(database: Database, broker: Broker, patience: float) -> None:
    """Publish new jobs, and again those whose message has gone missing for `patience` seconds.

    A queue that is as deep as it should be gets nothing twice, however long its backlog.
    """
    with database.read() as session:
        waited = now() - JobRow.announced_at
        rows = session.execute(
            select(JobRow.id, JobRow.attempt, JobRow.queue, waited.label("waited"))
            .where(queueing.CLAIMABLE, JobRow.ready_at <= now())
            .order_by(JobRow.ready_at, JobRow.id)
        ).all()
        served = workers.served_queues(session) if rows else set()

    announced = defaultdict(list)
    for row in rows:
        if row.waited is not None and row.queue in served:
            announced[row.queue].append(row.waited)
    short = {
        queue
        for queue, waits in announced.items()
        if max(waits) > patience and broker.depth(queue) < len(waits)
    }

    for id, attempt, queue, seconds in rows:
        if queue in served and (seconds is None or (queue in short and seconds > patience)):
            broker.publish(id, queue)
            with database.write() as session:
                # If it has been claimed already, its next part needs a message of its own.
                job = update(JobRow).filter_by(id=id, attempt=attempt)
                session.execute(job.values(announced_at=now()))
