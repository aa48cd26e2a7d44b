"""Matches, in and out."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import BrokenExecutor
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TypeVar

from fastapi import APIRouter, FastAPI, Request
from starlette.concurrency import run_in_threadpool

from selfplay_api.http.access import ADMIN, READER
from selfplay_api.http.bodies import FILE_BODY, received_file
from selfplay_api.http.freshness import read_fitted
from selfplay_api.http.import_query import ImportQuery
from selfplay_api.http.parameters import Paged, RowId, StorageOf
from selfplay_api.http.turns import heavy
from selfplay_api.services.leagues import leagues
from selfplay_api.services.operations.process_pool import ProcessPool
from selfplay_api.services.rating import fits, imports, matches
from selfplay_api.services.rating.staging import ImportUnderWay
from selfplay_api.store.database import Database
from selfplay_api.store.storage import Storage
from selfplay_api.store.tables import LeagueRow
from selfplay_league.core.errors import Unavailable
from selfplay_league.results.meanings import ColumnMeanings
from selfplay_league.results.reading import MOST_BYTES
from selfplay_league.wire.imports import Import, ImportPreview
from selfplay_league.wire.leagues import Match, Page

Answer = TypeVar("Answer")
LeagueId = TypeVar("LeagueId", int, int | None)

_LARGE_BYTES = 2**15  # of a file that would slow requests down
_TURN_SECONDS = 0.5  # between looks at whether a league's other import has ended


@asynccontextmanager
async def _with_importer(app: FastAPI) -> AsyncIterator[None]:
    with ProcessPool(app.state.storage.database) as app.state.importer:
        yield


router = APIRouter(prefix="/v1", tags=["matches"], lifespan=_with_importer)


@router.post("/leagues/{league}/matches", dependencies=[ADMIN], openapi_extra=FILE_BODY)
async def import_matches(
    league: str, query: ImportQuery, request: Request, storage: StorageOf
) -> Import:
    """Rate matches played elsewhere, from JSON, JSON Lines or CSV, in a league with no game."""
    row, is_large = await run_in_threadpool(_find_league, storage, league)
    done = await _with_file(imports.add, row.id, query, request, is_large)
    for role in await run_in_threadpool(_roles, storage, row):
        await read_fitted(request, row, role, "fitted", lambda *_: None, "long")
    return done


@router.post("/leagues/{league}/matches/preview", dependencies=[ADMIN], openapi_extra=FILE_BODY)
async def preview_import(
    league: str, query: ImportQuery, request: Request, storage: StorageOf
) -> ImportPreview:
    """How an import would read a file. It stores nothing, and the league need not exist yet."""
    league_id = await run_in_threadpool(imports.id_if_any, storage.database, league)
    return await _with_file(imports.preview, league_id, query, request, is_large=False)


def _find_league(storage: Storage, name: str) -> tuple[LeagueRow, bool]:
    """The league, and whether it is large."""
    with storage.database.read() as session:
        row = imports.league_for(session, name)
        return row, fits.is_large(session, row.id)


def _roles(storage: Storage, league: LeagueRow) -> list[str]:
    with storage.database.read() as session:
        return fits.roles(session, league)


async def _with_file(
    work: Callable[[Database, LeagueId, Path, ColumnMeanings, bool], Answer],
    league_id: LeagueId,
    query: ImportQuery,
    request: Request,
    is_large: bool,
) -> Answer:
    """Do the work on the request's file: in another process, if it would slow requests down."""
    storage: Storage = request.app.state.storage
    importer: ProcessPool = request.app.state.importer
    columns = ColumnMeanings(**query.model_dump(exclude={"again"}))

    async def attempt(file: Path, size: int) -> Answer:
        if not is_large and size < _LARGE_BYTES:
            return await run_in_threadpool(
                work, storage.database, league_id, file, columns, query.again
            )
        try:
            return await asyncio.wrap_future(
                importer.submit(work, league_id, file, columns, query.again)
            )
        except BrokenExecutor:
            raise Unavailable(
                "the process that imports files was killed, perhaps for want of memory; "
                "send the file again, or in parts"
            ) from None

    async with received_file(request, storage, MOST_BYTES) as draft:
        await run_in_threadpool(draft.sync)
        while True:
            try:
                return await attempt(draft.path, draft.size)
            except ImportUnderWay:  # it waits here, where it holds none of the workers' threads
                await asyncio.sleep(_TURN_SECONDS)


@router.get("/leagues/{league}/matches", dependencies=[READER])
@heavy
def list_matches(league: str, window: Paged, storage: StorageOf) -> Page[Match]:
    """Matches of every purpose, oldest first."""
    with storage.database.read() as session:
        return matches.page(session, leagues.find(session, league), window)


@router.get("/matches/{id}", dependencies=[READER])
def read_match(id: RowId, storage: StorageOf) -> Match:
    """A match, with all that it takes to play it again."""
    with storage.database.read() as session:
        return matches.view(session, matches.find(session, id))
