"""Letting a request wait for the refitter, so that it reads what it has just written."""

import asyncio
import time
from typing import Literal

from starlette.concurrency import run_in_threadpool

from selfplay_api.services import fits, leagues
from selfplay_api.store.storage import Storage
from selfplay_api.store.tables import FitRow

_QUICK_SECONDS = 0.15
_PATIENCE_SECONDS = {True: 30, False: 2}


async def caught_up(
    storage: Storage,
    league: str,
    role: str | None,
    stage: Literal["fitted", "analysed"],
    insist: bool,
) -> None:
    """Unless it insists, a request waits only in a league whose fits take no time."""

    def look() -> FitRow:
        with storage.database.read() as session:
            row = leagues.find(session, league)
            return fits.find(session, row, leagues.role_name(session, row, role))

    first = now = await run_in_threadpool(look)
    if not insist and first.seconds > _QUICK_SECONDS:
        return
    deadline, pause = time.monotonic() + _PATIENCE_SECONDS[insist], 0.01
    while getattr(now, stage) < first.changes and time.monotonic() < deadline:
        await asyncio.sleep(pause := min(1.5 * pause, 0.25))
        now = await run_in_threadpool(look)
