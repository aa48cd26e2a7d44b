"""For load balancers and monitoring."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST

from selfplay_api.http import metrics
from selfplay_api.http.access import PROBE, READER
from selfplay_api.http.parameters import StorageOf
from selfplay_api.store import schema
from selfplay_league.errors import SelfplayError, Unavailable

router = APIRouter(tags=["health"])


@router.get("/healthz", dependencies=[PROBE])
async def alive() -> dict[str, str]:
    """The process answers."""
    return {"status": "ok"}


@router.get("/readyz", dependencies=[PROBE])
def ready(storage: StorageOf) -> dict[str, str]:
    """The database and the file store answer, and the schema is this version's."""
    try:
        schema.require_current(storage.database)
        storage.blobs.check()
    except SelfplayError as error:
        # Anyone may ask, so hosts and paths in the cause stay out of the answer.
        raise Unavailable(str(error).partition(":")[0]) from error
    return {"status": "ok"}


@router.get("/metrics", dependencies=[READER], response_class=Response)
def read_metrics(storage: StorageOf) -> Response:
    """Metrics in Prometheus's text format."""
    return Response(metrics.exposition(storage.database), media_type=CONTENT_TYPE_LATEST)
