"""Prometheus metrics: requests as they pass, and the rest from the database when asked."""

import logging
import os
import time
from collections.abc import Iterator
from typing import Any

from prometheus_client import CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from sqlalchemy import Select, func, select
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from selfplay_api.services.jobs import queueing, workers
from selfplay_api.services.leagues import leagues
from selfplay_api.services.operations import damage
from selfplay_api.store.columns import now
from selfplay_api.store.database import Database
from selfplay_api.store.tables import FileRow, JobRow, LeagueRow, SnapshotRow

_REQUESTS = Histogram(
    "selfplay_request_seconds", "Time to answer a request.", ["route", "status"], registry=None
)

log = logging.getLogger(__name__)


class RequestMetrics:
    """Times and logs each request, by its route's name so that callers cannot invent labels."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = time.perf_counter()
        status = 500

        async def watch(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, watch)
        finally:
            seconds = time.perf_counter() - started
            route = getattr(scope.get("route"), "name", "none")
            _REQUESTS.labels(route, status).observe(seconds)
            quiet = status < 400 and (scope["method"] in ("GET", "PUT") or route == "heartbeat")
            fields = {"method": scope["method"], "path": scope["path"], "status": status}
            level = logging.DEBUG if quiet else logging.INFO
            log.log(level, "request", extra=fields | {"seconds": round(seconds, 4)})


class _DatabaseGauges(Collector):
    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[GaugeMetricFamily]:
        jobs = select(JobRow.kind, JobRow.state, func.count())
        jobs = jobs.where(leagues.is_kept(JobRow.league_id))
        waiting = select(JobRow.queue, func.max(now() - JobRow.ready_at))
        snapshots = select(LeagueRow.name.label("league"), SnapshotRow.state, func.count())
        snapshots = snapshots.where(leagues.EXISTS)
        gauges: dict[str, tuple[str, Select[*tuple[Any, ...]]]] = {
            "jobs": ("Jobs.", jobs.group_by(JobRow.kind, JobRow.state)),
            "longest_wait_seconds": (
                "How long the oldest job in a queue has waited for a worker.",
                waiting.where(queueing.CLAIMABLE).group_by(JobRow.queue),
            ),
            "snapshots": (
                "Snapshots.",
                snapshots.join(SnapshotRow).group_by(LeagueRow.name, SnapshotRow.state),
            ),
            "file_bytes": ("Size of the file store.", select(func.sum(FileRow.size))),
            "damaged_files": ("Files to mend.", select(func.count()).where(damage.UNMENDED)),
        }
        with self._database.read() as session:
            for name, (help, query) in gauges.items():
                rows = session.execute(query)
                gauge = GaugeMetricFamily(f"selfplay_{name}", help, labels=list(rows.keys())[:-1])
                for *labels, value in rows:
                    gauge.add_metric(labels, float(value or 0))
                yield gauge
            yield GaugeMetricFamily("selfplay_workers", "Live workers.", len(workers.live(session)))


def exposition(database: Database) -> bytes:
    registry = CollectorRegistry()
    registry.register(_DatabaseGauges(database))
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(_REQUESTS)
    return generate_latest(registry)
