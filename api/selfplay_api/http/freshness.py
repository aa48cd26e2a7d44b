"""Letting a request wait for the refitter, so that it reads what it has just written."""

import asyncio
import time
from collections.abc import Callable
from typing import Literal, TypeVar

from fastapi import Request
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from selfplay_api.http.turns import stepping_aside
from selfplay_api.services.leagues import leagues
from selfplay_api.services.rating import fits
from selfplay_api.services.rating.fits import Key, Stage
from selfplay_api.store.tables import LeagueRow
from selfplay_league.core.errors import Unavailable

T = TypeVar("T")

Patience = Literal["short", "long", "strict"]

_QUICK_SECONDS = 0.15
_WAIT_SECONDS: dict[Patience, float] = {"short": 2, "long": 30, "strict": 30}


async def read_fitted(
    request: Request,
    league: LeagueRow,
    role: str | None,
    stage: Stage,
    read: Callable[[Session, str], T],
    patience: Patience = "short",
) -> T:
    """What `read` gives for the role, once `stage` includes its changes so far.

    With `short` patience it waits only in a league whose fits take no time. When the time is up,
    or the fit has failed, it reads the fit that there is, or with `strict` refuses to.
    """
    deadline = time.monotonic() + _WAIT_SECONDS[patience]
    wanted: int | None = None

    def attempt() -> list[T]:
        """Empty, if it must wait."""
        nonlocal wanted
        with request.app.state.storage.database.read() as session:
            key = Key(league.id, leagues.role_name(session, league, role))
            state = fits.state(session, key)
            is_first = wanted is None
            if wanted is None:
                wanted = state.changes
            else:
                leagues.get(session, league.id)  # a deleted league's fit would never come
            behind = getattr(state, stage) < wanted
            failed = state.has_failed(wanted)
            late = time.monotonic() > deadline
            if behind and failed and patience == "strict":
                raise Unavailable(
                    f"the latest matches of {league.name} could not be rated: {state.failure}"
                )
            if behind and late and patience == "strict":
                raise Unavailable(f"the latest matches of {league.name} are being rated; ask again")
            too_slow = patience == "short" and state.seconds >= _QUICK_SECONDS
            if not behind or failed or late or too_slow:
                return [read(session, key.role)]
        if is_first:
            request.app.state.refitter.hurry(key, stage)
        return []

    pause = 0.01
    while not (answer := await run_in_threadpool(attempt)):
        pause = min(1.5 * pause, 0.25)
        async with stepping_aside(request):
            await asyncio.sleep(pause)
    return answer[0]
