"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from importlib.metadata import version

from fastapi import FastAPI

from selfplay_api.dashboard.site import add_dashboard
from selfplay_api.http import problems
from selfplay_api.http.access import RateLimit
from selfplay_api.http.heavy_reads import HeavyReads
from selfplay_api.http.in_flight import UploadsInFlight
from selfplay_api.http.metrics import RequestMetrics
from selfplay_api.http.pacing import PaceLongAnswers
from selfplay_api.http.prefix import serve_under
from selfplay_api.http.turns import TURN, ReadLanes
from selfplay_api.janitor import Janitor
from selfplay_api.refitter import Refitter
from selfplay_api.routes import (
    disk,
    entrants,
    exhibitions,
    files,
    finals,
    health,
    jobs,
    leagues,
    matches,
    population,
    ratings,
    snapshots,
    tasks,
    tokens,
    training,
    work,
    workers,
)
from selfplay_api.scheduler import Scheduler
from selfplay_api.steward import Steward
from selfplay_api.store.relay import relaying
from selfplay_api.store.storage import Storage


def create_app(storage: Storage, scheduler: Scheduler | None = None) -> FastAPI:
    """The scheduler, refitter, janitor and steward run for as long as the application does."""

    def is_leader() -> bool:
        return not scheduler or scheduler.leading

    refitter = Refitter(storage.database, is_leader)
    janitor = Janitor(storage, is_leader)
    steward = Steward(storage.database, is_leader)
    reads = HeavyReads(storage.database)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        scheduling = scheduler.running() if scheduler else nullcontext()
        relay = relaying(storage.database, storage.config.listen_url)
        with (
            relay,
            scheduling,
            refitter.running(),
            janitor.running(),
            steward.running(),
            reads.running(),
        ):
            yield

    app = FastAPI(
        title="selfplay-league",
        version=version("selfplay-league"),
        lifespan=lifespan,
        responses={"4XX": problems.DOCUMENTED, 503: problems.DOCUMENTED},
        # Both pages load their scripts from other hosts. /openapi.json stays.
        docs_url=None,
        redoc_url=None,
    )
    app.state.storage = storage
    app.state.refitter = refitter
    app.state.janitor = janitor
    app.state.steward = steward
    app.state.heavy_reads = reads
    app.state.is_stopping = False
    app.state.lanes = ReadLanes()
    app.state.rate_limit = RateLimit(storage.config.requests_per_minute)
    app.state.uploads_in_flight = UploadsInFlight()
    problems.answer_errors(app)
    app.add_middleware(PaceLongAnswers)
    app.add_middleware(RequestMetrics)
    for routes in (
        health,
        leagues,
        ratings,
        finals,
        snapshots,
        entrants,
        matches,
        exhibitions,
        training,
        population,
        tasks,
        jobs,
        workers,
        disk,
        tokens,
        work,
        files,
    ):
        waits_for_readers = routes not in (health, work, files)
        app.include_router(routes.router, dependencies=[TURN] if waits_for_readers else [])
    add_dashboard(app)
    serve_under(app, storage.config.path_prefix)
    return app
