"""Reads take turns, so that threads, connections and the interpreter are left for the workers.

A read waits for its turn before its token is looked at, and holds nothing while it waits.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, TypeVar

from fastapi import Depends, Request

from selfplay_api.store.paging import Window
from selfplay_league.core.errors import Throttled

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])

# Clients and proxies give up after 60 s, and would not hear when to come back.
_PATIENCE_SECONDS = 25
_COME_BACK_SECONDS = 10
_LONGEST_REST_SECONDS = 0.1

_heavy_endpoints: set[Callable[..., Any]] = set()


class Lane:
    """Lets in so many at once, in the order of their arrival.

    With `rest_seconds`, a place that others are waiting for stays empty for at least that long,
    and for twice the CPU time of its last turn. A crowd then gets about a third of the process,
    and a lone reader is not slowed down.
    """

    def __init__(self, places: int, rest_seconds: float = 0) -> None:
        self._places = asyncio.Semaphore(places)
        self._rest_seconds = rest_seconds
        self.waiting = 0

    @asynccontextmanager
    async def turn(self, may_refuse: bool = True) -> AsyncIterator[None]:
        self.waiting += 1
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS if may_refuse else None):
                await self._places.acquire()
        except TimeoutError:
            raise Throttled(
                f"the server has too many readers; ask again in {_COME_BACK_SECONDS} seconds",
                _COME_BACK_SECONDS,
            ) from None
        finally:
            self.waiting -= 1
        began = time.process_time()
        try:
            yield
        finally:
            if self.waiting and self._rest_seconds:
                spent = time.process_time() - began
                rest = min(max(2 * spent, self._rest_seconds), _LONGEST_REST_SECONDS)
                asyncio.get_running_loop().call_later(rest, self._places.release)
            else:
                self._places.release()


class ReadLanes:
    """One API process's. Reads use 5 of its 40 threads, and of its 15 database connections."""

    def __init__(self) -> None:
        self.quick = Lane(4)
        self.heavy = Lane(1, rest_seconds=0.02)


def heavy(endpoint: Endpoint) -> Endpoint:
    """Marks a route whose work grows with its league."""
    _heavy_endpoints.add(endpoint)
    return endpoint


def is_long(window: Window) -> bool:
    return window.limit > Window().limit


@asynccontextmanager
async def stepping_aside(request: Request) -> AsyncIterator[None]:
    """Others have the request's place while it waits for something else. Then it queues again."""
    await end_turn(request)
    yield
    await _begin_turn(request)


async def end_turn(request: Request) -> None:
    if request.method == "GET":
        await request.state.turn.aclose()


async def _begin_turn(request: Request) -> None:
    # A write has no turn, since it could keep one for as long as it took to send its body.
    if request.method == "GET":
        await request.state.turn.enter_async_context(request.state.lane.turn())


class _TakeTurn:
    def __init__(self, always_heavy: bool) -> None:
        self._always_heavy = always_heavy

    async def __call__(self, request: Request) -> AsyncIterator[None]:
        lanes: ReadLanes = request.app.state.lanes
        request.state.lane = lanes.heavy if self._is_heavy(request) else lanes.quick
        async with AsyncExitStack() as request.state.turn:
            await _begin_turn(request)
            yield

    def _is_heavy(self, request: Request) -> bool:
        if self._always_heavy or request.scope["endpoint"] in _heavy_endpoints:
            return True
        # It has yet to be validated, and may be spelt in ways that only pydantic reads.
        limit = request.query_params.get("limit", "1")
        return not (limit.isdecimal() and len(limit) <= 4) or is_long(Window(int(limit)))


# A turn ends before the answer is sent, so a slow reader keeps nobody waiting.
TURN = Depends(_TakeTurn(always_heavy=False), scope="function")
HEAVY_TURN = Depends(_TakeTurn(always_heavy=True), scope="function")
