"""Which workers are there, and what they can run."""

import json
import re
from collections import defaultdict

from sqlalchemy import Text, cast, delete, select
from sqlalchemy.orm import Session

from selfplay_api.services.jobs import invitations, queueing, strikes
from selfplay_api.store.columns import now, upsert
from selfplay_api.store.database import wake, wake_scheduler
from selfplay_api.store.paging import Window
from selfplay_api.store.tables import JobRow, WorkerRow
from selfplay_league.checkpoints.folder import digest_of
from selfplay_league.wire.fleet import Worker, WorkerReport
from selfplay_league.wire.leagues import Page

_LISTED_SECONDS = 86_400
_IS_LIVE = WorkerRow.live_until > now()
# A fleet's workers are mostly alike, so there are few of these to parse.
_LIVE_REPORTS = select(cast(WorkerRow.report, Text)).where(_IS_LIVE).distinct()


def report(session: Session, name: str, report: WorkerReport, lease_seconds: float) -> None:
    known = select(WorkerRow.report, _IS_LIVE.label("live")).where(WorkerRow.name == name)
    before = session.execute(known).first()
    if not before or before.report != report:  # it has been restarted, and perhaps mended
        strikes.forget(session, name)
    if not (before and before.live):
        wake_scheduler(session)  # jobs may have been waiting for such a worker
    columns = {"report": report, "seen_at": now(), "live_until": now() + lease_seconds}
    insert = upsert(session, WorkerRow).values(name=name, **columns)
    session.execute(insert.on_conflict_do_update(index_elements=[WorkerRow.name], set_=columns))


def leave(session: Session, name: str) -> None:
    session.execute(delete(WorkerRow).filter_by(name=name))
    wake(session, invitations.topic(name))  # so that its last request ends


def forget_silent(session: Session, seconds: float = _LISTED_SECONDS) -> None:
    session.execute(delete(WorkerRow).where(WorkerRow.seen_at <= now() - seconds))


def live(session: Session) -> list[WorkerRow]:
    return list(session.scalars(select(WorkerRow).where(_IS_LIVE)))


def setup(worker: WorkerRow) -> str:
    """The same for workers whose software and kinds of device are the same."""
    report = worker.report
    devices = {re.sub(r":\d+", "", device) for device in report.devices}
    versions = [report.version, report.games, report.plugin_versions, sorted(devices)]
    return digest_of(json.dumps(versions, sort_keys=True).encode())[:16]


def served_queues(session: Session) -> set[str]:
    reports = map(WorkerReport.model_validate_json, session.scalars(_LIVE_REPORTS))
    return {queue for report in reports for queue in report.queues}


def _jobs_by_worker(session: Session) -> defaultdict[str | None, set[int]]:
    """Those whose lease it holds, and those that it runs replicas of."""
    leased = select(JobRow.id, JobRow.worker, JobRow.replica_group).where(queueing.LEASED)
    held: defaultdict[str | None, set[int]] = defaultdict(set)
    for id, worker, group in session.execute(leased):
        held[worker].add(id)
        for replica in group.members if group else ():
            held[replica.worker].add(id)
    return held


def page(session: Session, window: Window) -> Page[Worker]:
    alive = {worker.name for worker in live(session)}
    held = _jobs_by_worker(session)
    conduct = strikes.conduct(session)

    def view(_: int, worker: WorkerRow) -> Worker:
        seen = {
            "name": worker.name,
            "live": worker.name in alive,
            "seen_at": worker.seen_at,
            "jobs": sorted(held[worker.name]),
            "set_aside": conduct[worker.name].why_set_aside,
        }
        return Worker.model_validate(dict(worker.report) | seen)

    return window.by_place(session, select(WorkerRow).order_by(WorkerRow.name), view)
