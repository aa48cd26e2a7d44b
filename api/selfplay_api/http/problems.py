"""Every error leaves as `application/problem+json`, with its cause in `detail`."""

import math
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from selfplay_league.core.errors import SelfplayError, Throttled, Unauthorized
from selfplay_league.core.records import explain
from selfplay_league.wire.problems import MEDIA_TYPE, Problem, status_of

DOCUMENTED = {
    "description": "A problem, with its cause in `detail`.",
    "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}},
}


def answer_errors(app: FastAPI) -> None:
    @app.exception_handler(SelfplayError)
    async def ours(_: Request, error: SelfplayError) -> JSONResponse:
        return _problem(status_of(error), str(error), headers_for(error))

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        # A location starts with "body", "path" or "query", which matters only if it is all.
        faults = [fault | {"loc": fault["loc"][1:] or fault["loc"]} for fault in error.errors()]
        return _problem(422, explain(faults))

    @app.exception_handler(ClientDisconnect)
    async def cut_off(_: Request, error: ClientDisconnect) -> JSONResponse:
        return _problem(400, "the connection closed before the body was complete")

    @app.exception_handler(Exception)
    async def unforeseen(_: Request, error: Exception) -> JSONResponse:
        return _problem(500, "the server has a bug; its log has the traceback")


async def unrouted(request: Request, error: HTTPException) -> JSONResponse:
    """For an address or a method that no route has. The dashboard's handler passes those on."""
    detail = f"{error.detail}: {request.method} {request.scope['path'][:200]}"
    if b"%2f" in request.scope.get("raw_path", b"").lower():
        detail += "; no name may have a slash"
    return _problem(error.status_code, detail, error.headers)


def headers_for(error: SelfplayError) -> dict[str, str]:
    if isinstance(error, Unauthorized):
        return {"WWW-Authenticate": "Bearer"}
    if isinstance(error, Throttled):
        return {"Retry-After": str(max(1, math.ceil(error.seconds)))}
    return {}


def _problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    problem = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)
    return JSONResponse(problem.model_dump(), status, headers, MEDIA_TYPE)
