"""Reading request bodies within limits."""

import re
from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any

import pydantic_core
from fastapi import Request, Response
from fastapi.routing import APIRoute
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.concurrency import run_in_threadpool

from selfplay_api.store.blobs import store_errors
from selfplay_api.store.storage import Storage
from selfplay_league.checkpoints.folder import Draft
from selfplay_league.checkpoints.uploads.options import UploadOptions
from selfplay_league.core.errors import BadInput, TooLarge

MOST_JSON_BYTES = 2**20
MOST_JSON_DEPTH = 32


async def _chunks(request: Request, limit: int, what: str) -> AsyncGenerator[bytes, None]:
    too_large = TooLarge(f"{what} is too large: the limit is {limit:,} bytes")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    size = 0
    async for chunk in request.stream():
        size += len(chunk)
        if size > limit:
            raise too_large
        yield chunk


class JsonRoute(APIRoute):
    """Bounds and parses a JSON body before FastAPI sees it, whatever its content type says."""

    def get_route_handler(self) -> Callable[[Request], Any]:
        handle: Callable[[Request], Awaitable[Response]] = super().get_route_handler()
        if self.body_field is None:
            return handle

        async def handle_json(request: Request) -> Response:
            chunks = _chunks(request, MOST_JSON_BYTES, "the JSON body")
            try:
                parsed = _Parsed(request, b"".join([chunk async for chunk in chunks]))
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
        _check(self._value, MOST_JSON_DEPTH)

    async def body(self) -> bytes:
        return self._sent

    async def json(self) -> Any:
        return self._value


def _check(value: object, depth: int) -> None:
    if isinstance(value, str) and "\0" in value:
        raise BadInput("the JSON body has a NUL character, which cannot be stored")
    if isinstance(value, dict | list):
        if depth == 0:
            raise BadInput(f"the JSON body is nested more than {MOST_JSON_DEPTH} deep")
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            _check(item, depth - 1)


@asynccontextmanager
async def received_file(
    request: Request, storage: Storage, limit: int = 2**62, beside: Mapping[str, Draft] = {}
) -> AsyncIterator[Draft]:
    """Stream the raw body, or the multipart field `file`, to disk. Authenticate first.

    A form's other fields go to the drafts `beside`, by name, or nowhere.
    """
    kind, options = parse_options_header(request.headers.get("content-type"))
    with store_errors(), storage.blobs.spool.draft() as draft:
        form = (
            _MultipartReader(options.get(b"boundary"), {"file": draft, **beside})
            if kind == b"multipart/form-data"
            else None
        )
        async for chunk in _chunks(
            request, min(limit, storage.config.max_upload_bytes), "the file"
        ):
            await run_in_threadpool(form.write if form else draft.write, chunk)
        if form:
            form.check()
        if draft.size == 0:
            raise BadInput("the file is empty")
        yield draft


class _MultipartReader:
    """Starlette's form parser would spool the file once more, and keep every other field too."""

    def __init__(self, boundary: bytes | None, drafts: Mapping[str, Draft]) -> None:
        if not boundary:
            raise BadInput("the multipart body names no boundary")
        self._drafts = drafts
        self._headers = b""
        self._fields = Counter[str]()
        self._field = ""
        self._ended = False
        try:
            self._parser = MultipartParser(
                boundary,
                {
                    "on_header_value": self._header,
                    "on_headers_finished": self._begin,
                    "on_part_data": self._data,
                    "on_end": self._end,
                },
            )
        except FormParserError as error:
            raise BadInput(f"the multipart body is malformed: {error}") from None

    def write(self, chunk: bytes) -> None:
        try:
            self._parser.write(chunk)
        except FormParserError as error:
            raise BadInput(f"the multipart body is malformed: {error}") from None

    def check(self) -> None:
        if not self._ended:
            raise BadInput("the multipart body is cut off")
        for name in self._drafts:
            count = self._fields[name]
            if count > 1 or (name == "file" and count == 0):
                raise BadInput(f"the form needs one field named {name!r}, and has {count}")
        if stray := sorted(
            self._fields.keys() & UploadOptions.model_fields.keys() - {*self._drafts}
        ):
            raise BadInput(f"{stray[0]} is a query parameter, like ?{stray[0]}=..., and no field")

    def _header(self, data: bytes, start: int, end: int) -> None:
        self._headers += data[start:end]

    def _begin(self) -> None:
        named = re.search(rb';\s*name=(?:"(\w{1,20})"|(\w{1,20})\b)', self._headers)
        self._field = (named[1] or named[2]).decode() if named else ""
        if self._field in self._drafts or self._field in UploadOptions.model_fields:
            self._fields[self._field] += 1
        self._headers = b""

    def _data(self, data: bytes, start: int, end: int) -> None:
        if self._field in self._drafts:
            self._drafts[self._field].write(data[start:end])

    def _end(self) -> None:
        self._ended = True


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
