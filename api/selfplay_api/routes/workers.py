"""The roll of workers."""

from fastapi import APIRouter

from selfplay_api.http.access import READER, WORKER
from selfplay_api.http.bodies import JsonRoute
from selfplay_api.http.parameters import Paged, StorageOf
from selfplay_api.services.jobs import workers
from selfplay_league.core.records import Name
from selfplay_league.wire.fleet import Presence, Worker, WorkerReport
from selfplay_league.wire.leagues import Page

router = APIRouter(prefix="/v1/workers", tags=["workers"], route_class=JsonRoute)


@router.get("", dependencies=[READER])
def list_workers(window: Paged, storage: StorageOf) -> Page[Worker]:
    """Live workers, and those that fell silent in the last day."""
    with storage.database.read() as session:
        return workers.page(session, window)


@router.put("/{name}", dependencies=[WORKER])
def report_worker(name: Name, report: WorkerReport, storage: StorageOf) -> Presence:
    """Say that a worker is there, and what it can run."""
    with storage.database.write() as session:
        workers.report(session, name, report, storage.config.lease_seconds)
    return Presence(live_seconds=storage.config.lease_seconds)


@router.delete("/{name}", status_code=204, dependencies=[WORKER])
def remove_worker(name: Name, storage: StorageOf) -> None:
    """Say that a worker is leaving."""
    with storage.database.write() as session:
        workers.leave(session, name)
