"""Files by digest, for workers."""

from urllib.parse import quote

from fastapi import APIRouter, Request
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from selfplay_api.http.access import WORKER
from selfplay_api.http.bodies import FILE_BODY, received_file
from selfplay_api.http.parameters import StorageOf
from selfplay_api.services.operations import files
from selfplay_api.store.storage import Storage
from selfplay_league.core.errors import BadInput
from selfplay_league.core.records import Digest

router = APIRouter(prefix="/v1/files", tags=["work"], dependencies=[WORKER])


@router.put("/{digest}", status_code=204, openapi_extra=FILE_BODY)
async def put_file(digest: Digest, request: Request, storage: StorageOf) -> None:
    """Store a file that a job wrote."""
    async with received_file(request, storage, by_worker=True) as draft:
        if draft.digest != digest:
            raise BadInput(f"the body's SHA-256 is {draft.digest}, not {digest}")
        await run_in_threadpool(files.store, storage, draft)


@router.get("/{digest}", response_class=StreamingResponse)
def get_file(digest: Digest, storage: StorageOf) -> StreamingResponse:
    """A file that an order names."""
    return file_response(storage, digest, digest)


def file_response(storage: Storage, digest: str, name: str) -> StreamingResponse:
    size, chunks = files.read(storage, digest)
    headers = {
        "Content-Length": str(size),
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}",
    }
    return StreamingResponse(chunks, media_type="application/octet-stream", headers=headers)
