"""Reading request bodies within limits."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any

import pydantic_core
from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute
from python_multipart.multipart import parse_options_header
from starlette.concurrency import run_in_threadpool

from selfplay_api.http.multipart import FormReader
from selfplay_api.services.operations import tokens
from selfplay_api.store.blobs import store_errors
from selfplay_api.store.storage import Storage
from selfplay_api.store.tables import TokenRow
from selfplay_league.checkpoints.folder import Draft
from selfplay_league.core.errors import BadInput, TooLarge
from selfplay_league.core.nesting import check_nesting

MOST_JSON_BYTES = 2**20

_PROGRESS_BYTES = 2**16
_FORM_BYTES = 2**16  # the most that a form is taken to add to its files


async def _arriving(request: Request) -> AsyncIterator[bytes]:
    """The body's chunks. A trickle counts as a stall, and time that we spend on them does not."""
    stall_seconds = request.app.state.storage.config.stall_seconds
    stream = request.stream()
    waited = 0.0
    received = 0
    while True:
        started = time.monotonic()
        try:
            async with asyncio.timeout(stall_seconds - waited):
                chunk = await anext(stream, None)
        except TimeoutError:
            cause = f"the body stalled for {stall_seconds:g} seconds, and must be sent again"
            raise HTTPException(408, cause, {"Connection": "close"}) from None
        if chunk is None:
            return
        waited += time.monotonic() - started
        received += len(chunk)
        if received >= _PROGRESS_BYTES:
            waited = 0.0
            received = 0
        yield chunk


async def _chunks(request: Request, limit: float, what: str) -> AsyncIterator[bytes]:
    too_large = TooLarge(f"{what} is too large: the limit is {limit:,} bytes")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    size = 0
    async for chunk in _arriving(request):
        size += len(chunk)
        if size > limit:
            raise too_large
        yield chunk


async def small_body(request: Request, limit: int, what: str) -> bytes:
    return b"".join([chunk async for chunk in _chunks(request, limit, what)])


def declared_sizes(request: Request) -> range | None:
    """How large a request's files may be in all, by its headers. None if they do not say."""
    if "content-length" not in request.headers:
        return None
    length = int(request.headers["content-length"])
    kind, _ = parse_options_header(request.headers.get("content-type"))
    wrapping = _FORM_BYTES if kind == b"multipart/form-data" else 0
    return range(length - wrapping, length + 1)


class JsonRoute(APIRoute):
    """Bounds and parses a JSON body before FastAPI sees it, whatever its content type says."""

    def get_route_handler(self) -> Callable[[Request], Any]:
        handle: Callable[[Request], Awaitable[Response]] = super().get_route_handler()
        if self.body_field is None:
            return handle

        async def handle_json(request: Request) -> Response:
            try:
                body = await small_body(request, MOST_JSON_BYTES, "the JSON body")
                parsed = _Parsed(request, body)
            except BadInput as error:
                # `Allow` raises it, so that a caller with no token hears of that first.
                request.state.bad_body = error
                parsed = _Parsed(request, b"")
            return await handle(parsed)

        return handle_json


class _Parsed(Request):
    def __init__(self, request: Request, body: bytes) -> None:
        # `curl -d` labels JSON as form data.
        headers = [pair for pair in request.scope["headers"] if pair[0] != b"content-type"]
        request.scope["headers"] = [*headers, (b"content-type", b"application/json")]
        super().__init__(request.scope, request.receive)
        self._sent = body.removeprefix(b"\xef\xbb\xbf")
        try:
            self._value = pydantic_core.from_json(self._sent or b"null", allow_inf_nan=False)
        except ValueError as error:
            raise BadInput(f"the body is not valid JSON: {error}") from None
        check_nesting(self._value, "the JSON body")
        _refuse_nul(self._value)

    async def body(self) -> bytes:
        return self._sent

    async def json(self) -> Any:
        return self._value


def _refuse_nul(value: object) -> None:
    if isinstance(value, str) and "\0" in value:
        raise BadInput("the JSON body has a NUL character, which cannot be stored")
    if isinstance(value, dict | list):
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            _refuse_nul(item)


@asynccontextmanager
async def received_file(
    request: Request,
    storage: Storage,
    limit: float = math.inf,
    beside: Mapping[str, Draft] = {},
    by_worker: bool = False,
) -> AsyncIterator[Draft]:
    """Stream the raw body, or the multipart field `file`, to disk. Authenticate first.

    A form's other fields go to the drafts `beside`, by name, or nowhere. The server's limit on
    uploads does not bind a file sent `by_worker`: a learner is as large as its league makes it.
    """
    if not by_worker:
        limit = min(limit, storage.config.max_upload_bytes)
    kind, options = parse_options_header(request.headers.get("content-type"))
    with store_errors(), storage.blobs.spool.draft() as draft:
        form = None
        if kind == b"multipart/form-data":
            form = FormReader(options.get(b"boundary"), {"file": draft, **beside})
        async for chunk in _chunks(request, limit, "the file"):
            await run_in_threadpool(form.write if form else draft.write, chunk)
        if form:
            form.check()
        if draft.size == 0:
            raise BadInput("the file is empty")
        await run_in_threadpool(_check_token_again, storage, request.state.token)
        yield draft


def _check_token_again(storage: Storage, token: TokenRow) -> None:
    with storage.database.read() as session:
        tokens.require_unrevoked(session, token)


FILE_BODY = {
    "requestBody": {
        "required": True,
        "content": {
            "application/octet-stream": {"schema": {"type": "string", "format": "binary"}},
            "multipart/form-data": {
                "schema": {
                    "type": "object",
                    "required": ["file"],
                    "properties": {"file": {"type": "string", "format": "binary"}},
                }
            },
        },
    }
}
