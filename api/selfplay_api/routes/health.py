"""For load balancers and monitoring."""

import asyncio

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST

from selfplay_api.http import metrics
from selfplay_api.http.access import PROBE, READER
from selfplay_api.http.parameters import StorageOf
from selfplay_api.store import schema
from selfplay_league.core.errors import SelfplayError, Unavailable

_PATIENCE_SECONDS = 3

router = APIRouter(tags=["health"])


@router.get("/healthz", dependencies=[PROBE])
async def alive() -> dict[str, str]:
    """The process answers."""
    return {"status": "ok"}


@router.get("/readyz", dependencies=[PROBE])
async def ready(storage: StorageOf) -> dict[str, str]:
    """The database and the file store answer, and the schema is this version's."""

    def check() -> None:
        schema.require_current(storage.database)
        storage.blobs.check()

    try:
        await asyncio.wait_for(asyncio.to_thread(check), _PATIENCE_SECONDS)
    except TimeoutError:
        raise Unavailable("the database or the file store does not answer") from None
    except SelfplayError as error:
        # Anyone may ask, so hosts and paths in the cause stay out of the answer.
        raise Unavailable(str(error).partition(":")[0]) from error
    return {"status": "ok"}


@router.get("/metrics", dependencies=[READER], response_class=Response)
def read_metrics(storage: StorageOf) -> Response:
    """Metrics in Prometheus's text format."""
    return Response(metrics.exposition(storage.database), media_type=CONTENT_TYPE_LATEST)
