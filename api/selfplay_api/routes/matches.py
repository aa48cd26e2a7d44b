"""Matches, in and out."""

from fastapi import APIRouter, Request
from starlette.concurrency import run_in_threadpool

from selfplay_api.http.access import ADMIN, READER
from selfplay_api.http.bodies import FILE_BODY, received_file
from selfplay_api.http.freshness import caught_up
from selfplay_api.http.parameters import Paged, RowId, StorageOf
from selfplay_api.services import fits, imports, leagues, matches
from selfplay_league.checkpoints.folder import Draft
from selfplay_league.results.reading import read_results
from selfplay_league.wire.leagues import Match, Page
from selfplay_league.wire.ratings import Import

router = APIRouter(prefix="/v1", tags=["matches"])


@router.post("/leagues/{league}/matches", dependencies=[ADMIN], openapi_extra=FILE_BODY)
async def import_matches(league: str, request: Request, storage: StorageOf) -> Import:
    """Rate matches played elsewhere, from JSON, JSON Lines or CSV, in a league with no game."""

    def check() -> None:
        with storage.database.read() as session:
            imports.check(session, league)

    def add(draft: Draft) -> Import:
        draft.sync()
        return imports.add(storage.database, league, read_results(draft.path.read_bytes()))

    def roles() -> list[str]:
        with storage.database.read() as session:
            return fits.roles(session, leagues.find(session, league))

    await run_in_threadpool(check)
    async with received_file(request, storage, imports.MOST_BYTES) as draft:
        done = await run_in_threadpool(add, draft)
    for role in await run_in_threadpool(roles):
        await caught_up(storage, league, role, "fitted", insist=True)
    return done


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
