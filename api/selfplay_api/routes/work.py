"""The workers' side of jobs."""

from fastapi import APIRouter

from selfplay_api.http.access import WORKER
from selfplay_api.http.bodies import JsonRoute
from selfplay_api.http.parameters import RowId, StorageOf
from selfplay_api.services.jobs import attempts
from selfplay_league.core.errors import Conflict
from selfplay_league.wire.work import Claim, ClaimRequest, Finish, Heartbeat, ReplicaFault

router = APIRouter(prefix="/v1/jobs", tags=["work"], dependencies=[WORKER], route_class=JsonRoute)


@router.post("/{id}/claim")
def claim(id: RowId, request: ClaimRequest, storage: StorageOf) -> Claim:
    """Take the lease on a job's next part."""
    with storage.database.write() as session:
        claimed = attempts.claim(session, id, request, storage.config.lease_seconds)
    if claimed is None:
        raise Conflict(f"job {id} is not waiting for a worker")
    return claimed


@router.post("/{id}/heartbeat", status_code=204)
def heartbeat(id: RowId, beat: Heartbeat, storage: StorageOf) -> None:
    """Extend the lease. 409 tells the worker to stop."""
    with storage.database.write() as session:
        attempts.heartbeat(session, id, beat, storage.config.lease_seconds)


@router.post("/{id}/finish", status_code=204)
def finish(id: RowId, report: Finish, storage: StorageOf) -> None:
    """Report an attempt's outcome. Sending it twice counts it once."""
    with storage.database.write() as session:
        attempts.finish(session, id, report)


@router.post("/{id}/replica-faults", status_code=204)
def report_replica_fault(id: RowId, fault: ReplicaFault, storage: StorageOf) -> None:
    """Say why a replica other than the leader failed. It is shown among the job's notes."""
    with storage.database.write() as session:
        attempts.note_replica_fault(session, id, fault)
