"""Telling workers of the jobs that wait. The rows decide; a message is only a hint."""

from typing import Protocol

from sqlalchemy import ColumnElement, Update, bindparam, func, select, update

from selfplay_api.services.jobs import queueing, routing, workers
from selfplay_api.store.columns import now
from selfplay_api.store.database import Database
from selfplay_api.store.tables import JobRow
from selfplay_league.wire.fleet import is_for_play, own_queue


class Broker(Protocol):
    """Carries job ids to workers, and may lose or repeat them. Raises `Unavailable`."""

    def publish(self, job: int, queue: str) -> None: ...

    def depth(self, queue: str) -> int:
        """How many ids the queue holds."""


def _marking(announced_at: object, *conditions: ColumnElement[bool]) -> Update:
    """It passes over a row that a request has locked, and so can neither wait nor deadlock."""
    ids = select(JobRow.id).where(queueing.CLAIMABLE, *conditions).correlate(None)
    free = ids.with_for_update(key_share=True, skip_locked=True)
    marking = update(JobRow).where(JobRow.id.in_(free)).values(announced_at=announced_at)
    return marking.execution_options(synchronize_session=False)


_DESTINATION = func.coalesce(JobRow.detour, JobRow.queue)

_ANNOUNCE = _marking(
    now(),
    JobRow.announced_at.is_(None),
    JobRow.ready_at <= now(),
    JobRow.queue.in_(bindparam("served", expanding=True)),
).returning(JobRow.ready_at, JobRow.id, _DESTINATION)

_ANNOUNCED = (
    select(
        _DESTINATION, func.count(), func.count(JobRow.detour), func.max(now() - JobRow.announced_at)
    )
    .where(queueing.CLAIMABLE, JobRow.announced_at.is_not(None))
    .group_by(_DESTINATION)
)


def announce(database: Database, broker: Broker) -> None:
    """Publish the jobs that have become ready. One that fails to go out counts as lost."""
    with database.write() as session:
        due = session.execute(_ANNOUNCE, {"served": list(workers.served_queues(session))}).all()
    for _, id, queue in sorted(due):
        broker.publish(id, queue)


def notice_losses(database: Database, broker: Broker, patience: float) -> None:
    """Have jobs announced again whose message has gone missing for `patience` seconds.

    A queue that is as deep as it should be gets nothing twice, however long its backlog.
    """
    with database.read() as session:
        queues = session.execute(_ANNOUNCED).all()
    for queue, announced, diverted, longest_wait in queues:
        if longest_wait <= patience:
            continue
        is_dead_end = diverted and _is_dead_end(database, queue, longest_wait)
        if is_dead_end or broker.depth(queue) < announced:
            lost = _DESTINATION.in_([queue]), JobRow.announced_at < now() - patience
            with database.write() as session:
                session.execute(_marking(None, *lost).values(detour=None))


def _is_dead_end(database: Database, queue: str, longest_wait: float) -> bool:
    """Whether one worker's own queue has lost its worker."""
    with database.read() as session:
        attended = {own_queue(each.name, is_for_play(queue)) for each in workers.live(session)}
    return queue not in attended or longest_wait > routing.PATIENCE_SECONDS
