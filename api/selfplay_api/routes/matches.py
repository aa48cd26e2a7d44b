"""Matches, in and out."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import BrokenExecutor
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import APIRouter, FastAPI, Request
from starlette.concurrency import run_in_threadpool

from selfplay_api.http.access import ADMIN, READER
from selfplay_api.http.bodies import FILE_BODY, received_file
from selfplay_api.http.freshness import read_fitted
from selfplay_api.http.parameters import Paged, RowId, StorageOf
from selfplay_api.services.leagues import leagues
from selfplay_api.services.operations.process_pool import ProcessPool
from selfplay_api.services.rating import fits, imports, matches
from selfplay_api.store.tables import LeagueRow
from selfplay_league.core.errors import Unavailable
from selfplay_league.results.reading import MOST_BYTES
from selfplay_league.wire.imports import Import
from selfplay_league.wire.leagues import Match, Page

_LARGE_BYTES = 2**15  # of a file that would slow requests down


@asynccontextmanager
async def _with_importer(app: FastAPI) -> AsyncIterator[None]:
    with ProcessPool(app.state.storage.database) as app.state.importer:
        yield


router = APIRouter(prefix="/v1", tags=["matches"], lifespan=_with_importer)


@router.post("/leagues/{league}/matches", dependencies=[ADMIN], openapi_extra=FILE_BODY)
async def import_matches(league: str, request: Request, storage: StorageOf) -> Import:
    """Rate matches played elsewhere, from JSON, JSON Lines or CSV, in a league with no game."""

    def look() -> tuple[LeagueRow, bool]:
        with storage.database.read() as session:
            row = imports.league_for(session, league)
            return row, fits.is_large(session, row.id)

    def roles() -> list[str]:
        with storage.database.read() as session:
            return fits.roles(session, row)

    row, large = await run_in_threadpool(look)
    async with received_file(request, storage, MOST_BYTES) as draft:
        await run_in_threadpool(draft.sync)
        if large or draft.size >= _LARGE_BYTES:
            done = await _add_in_pool(request.app.state.importer, row.id, draft.path)
        else:
            done = await run_in_threadpool(imports.add, storage.database, row.id, draft.path)
    for role in await run_in_threadpool(roles):
        await read_fitted(request, row, role, "fitted", lambda *_: None, "long")
    return done


async def _add_in_pool(importer: ProcessPool, league_id: int, file: Path) -> Import:
    try:
        return await asyncio.wrap_future(importer.submit(imports.add, league_id, file))
    except BrokenExecutor:
        raise Unavailable(
            "the process that imports files was killed, perhaps for want of memory; "
            "send the file again, or in parts"
        ) from None


@router.get("/leagues/{league}/matches", dependencies=[READER])
def list_matches(league: str, window: Paged, storage: StorageOf) -> Page[Match]:
    """Matches of every purpose, oldest first."""
    with storage.database.read() as session:
        return matches.page(session, leagues.find(session, league), window)


@router.get("/matches/{id}", dependencies=[READER])
def read_match(id: RowId, storage: StorageOf) -> Match:
    """A match, with all that it takes to play it again."""
    with storage.database.read() as session:
        return matches.view(session, matches.find(session, id))
