"""The roll of workers."""

from fastapi import APIRouter, Request
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from selfplay_api.http.access import READER, WORKER
from selfplay_api.http.bodies import JsonRoute
from selfplay_api.http.long_poll import wait_for
from selfplay_api.http.parameters import Paged, StorageOf
from selfplay_api.services.jobs import invitations, workers
from selfplay_league.core.records import Name
from selfplay_league.wire.fleet import Presence, Worker, WorkerReport
from selfplay_league.wire.leagues import Page
from selfplay_league.wire.work import Invitations, InvitationsRequest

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


@router.post("/{name}/invitations", dependencies=[WORKER])
async def read_invitations(
    request: Request, name: Name, asked: InvitationsRequest, storage: StorageOf
) -> Invitations:
    """The replicas that a worker should be running. With `wait`, it is answered at a change."""

    def have_changed(session: Session) -> bool:
        keys = {each.rendezvous.key for each in invitations.of_worker(session, name)}
        return keys != set(asked.known)

    def read() -> Invitations:
        with storage.database.read() as session:
            return Invitations(items=invitations.of_worker(session, name))

    await wait_for(request, storage.database, invitations.topic(name), asked.wait, have_changed)
    return await run_in_threadpool(read)
