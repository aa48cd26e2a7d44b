"""Serving under a path prefix, such as /selfplay, behind a proxy that shares its host."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from fastapi import FastAPI
from fastapi.routing import iter_route_contexts
from starlette.types import ASGIApp, Receive, Scope, Send

from selfplay_league.core.errors import BadInput

# Of the request being answered. Links are made in macros and queries that never see the request.
_PREFIX = ContextVar("prefix", default="")


def current_prefix() -> str:
    return _PREFIX.get()


@contextmanager
def linking_under(prefix: str) -> Iterator[None]:
    before = _PREFIX.set(prefix)
    try:
        yield
    finally:
        _PREFIX.reset(before)


def prefixed(path: str) -> str:
    """`path` as a browser asks for it. One that has the prefix already stays as it is."""
    prefix = current_prefix()
    return path if re.match(rf"{re.escape(prefix)}($|[/?])", path) else prefix + path


def serve_under(app: FastAPI, given: str) -> None:
    """Call it once the routes are in: a prefix that is also a route would make paths ambiguous."""
    prefix = given.rstrip("/")
    if not prefix:
        return
    if not re.fullmatch(r"(/[\w-]+)+", prefix, re.ASCII):
        raise BadInput(f"the path prefix should read like /selfplay, not {given!r}")
    first = prefix.split("/")[1]
    if any(f"{route.path}/".startswith(f"/{first}/") for route in iter_route_contexts(app.routes)):
        raise BadInput(f"the path prefix cannot start with /{first}, which is one of our own paths")
    app.add_middleware(_UnderPrefix, prefix)


class _UnderPrefix:
    """Takes paths with and without the prefix: a proxy may strip it, and workers may go around."""

    def __init__(self, app: ASGIApp, prefix: str) -> None:
        self._app = app
        self._prefix = prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        with linking_under(self._prefix):
            scope["root_path"] = self._prefix
            scope["path"] = prefixed(scope["path"])
            await self._app(scope, receive, send)
