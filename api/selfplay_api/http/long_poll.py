"""Holding a request until something has happened."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from fastapi import FastAPI, Request
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from selfplay_api.http.turns import stepping_aside
from selfplay_api.store.database import Database

_STOPPING = "stopping"


def end_long_polls(app: FastAPI) -> None:
    """Answer those that are held, and hold no more. It takes no lock, so a signal may call it."""
    app.state.is_stopping = True
    app.state.storage.database.wake_waiters(_STOPPING)


async def wait_for(
    request: Request,
    database: Database,
    topic: str,
    seconds: float,
    has_happened: Callable[[Session], bool],
) -> None:
    """Return at once if it has happened, and else when `topic` is woken or the time is up."""

    def check() -> bool:
        with database.read() as session:
            return has_happened(session)

    woken = asyncio.Event()
    tell = partial(asyncio.get_running_loop().call_soon_threadsafe, woken.set)
    with database.waiting_on(topic, tell), database.waiting_on(_STOPPING, tell):
        if seconds and not request.app.state.is_stopping and not await run_in_threadpool(check):
            async with stepping_aside(request):
                with suppress(TimeoutError):
                    await asyncio.wait_for(woken.wait(), seconds)
