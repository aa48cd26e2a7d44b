"""Letting a request wait for the refitter, so that it reads what it has just written."""

import asyncio
import time
from collections.abc import Callable
from typing import TypeVar

from fastapi import Request
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from selfplay_api.services import fits, leagues
from selfplay_api.services.fits import Key, Stage
from selfplay_api.store.tables import LeagueRow

T = TypeVar("T")

_QUICK_SECONDS = 0.15
_SHORT_WAIT_SECONDS, _LONG_WAIT_SECONDS = 2, 30


async def read_fitted(
    request: Request,
    league: LeagueRow,
    role: str | None,
    stage: Stage,
    read: Callable[[Session, str], T],
    insist: bool = False,
) -> T:
    """What `read` gives for the role, once `stage` includes its changes so far.

    Unless it insists, a request waits only in a league whose fits take no time.
    """
    deadline = time.monotonic() + (_LONG_WAIT_SECONDS if insist else _SHORT_WAIT_SECONDS)
    wanted: int | None = None

    def attempt() -> list[T]:
        """Empty, if it must wait."""
        nonlocal wanted
        with request.app.state.storage.database.read() as session:
            key = Key(league.id, leagues.role_name(session, league, role))
            state = fits.state(session, key)
            first, wanted = wanted is None, state.changes if wanted is None else wanted
            may_wait = insist or state.seconds < _QUICK_SECONDS
            if getattr(state, stage) >= wanted or not may_wait or time.monotonic() > deadline:
                return [read(session, key.role)]
        if first:
            request.app.state.refitter.hurry(key, stage)
        return []

    pause = 0.01
    while not (answer := await run_in_threadpool(attempt)):
        await asyncio.sleep(pause := min(1.5 * pause, 0.25))
    return answer[0]
