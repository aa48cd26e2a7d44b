"""The leaderboard, its analysis and its exports. A public league's need no token."""

from collections.abc import Iterator
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from selfplay_api.http.access import Watched
from selfplay_api.http.freshness import caught_up
from selfplay_api.http.parameters import Paged, Role, StorageOf
from selfplay_api.services import exports, fits, leagues, ratings
from selfplay_api.store.paging import Window
from selfplay_api.store.storage import Storage
from selfplay_api.store.tables import LeagueRow
from selfplay_league.results.writing import Format, write_leaderboard, write_matches
from selfplay_league.wire.leagues import Page
from selfplay_league.wire.ratings import Analysis, Standing

router = APIRouter(prefix="/v1/leagues/{league}", tags=["ratings"])

Fresh = Annotated[bool, Query(description="Wait for a fit of all matches so far, however large.")]
_MEDIA = {"csv": "text/csv; charset=utf-8", "json": "application/json"}


@router.get("/leaderboard")
async def read_leaderboard(
    league: Watched,
    window: Paged,
    storage: StorageOf,
    role: Role = None,
    retired: bool = False,
    fresh: Fresh = False,
) -> Page[Standing]:
    """Active snapshots, best first, and with `retired` those too."""
    await caught_up(storage, league.name, role, "fitted", fresh)
    return await run_in_threadpool(_standings, storage, league, role, retired, window)


def _standings(
    storage: Storage, league: LeagueRow, role: str | None, retired: bool, window: Window
) -> Page[Standing]:
    with storage.database.read() as session:
        name = leagues.role_name(session, league, role)
        return ratings.leaderboard(session, league, name, retired, window)


@router.get("/analysis")
async def read_analysis(
    league: Watched, storage: StorageOf, role: Role = None, fresh: Fresh = False
) -> Analysis:
    """The payoff table, its Nash average, cycles and seat bias."""

    def read() -> Analysis:
        with storage.database.read() as session:
            return fits.analysis(session, league, leagues.role_name(session, league, role))

    await caught_up(storage, league.name, role, "analysed", fresh)
    return await run_in_threadpool(read)


@router.get("/leaderboard.{format}", response_class=StreamingResponse)
async def export_leaderboard(
    league: Watched, format: Format, storage: StorageOf, role: Role = None, retired: bool = False
) -> StreamingResponse:
    """The whole leaderboard as `csv` or `json`."""
    await caught_up(storage, league.name, role, "fitted", insist=True)
    page = await run_in_threadpool(_standings, storage, league, role, retired, Window(2**31))
    return _file(
        write_leaderboard(Standing, page.items, format), f"{league.name}-leaderboard", format
    )


@router.get("/matches.{format}", response_class=StreamingResponse)
def export_matches(league: Watched, format: Format, storage: StorageOf) -> StreamingResponse:
    """Every match as `csv` or `json`. Importing that gives the same `elo`."""
    matches = exports.exported(storage.database, league)
    return _file(write_matches(matches, format), f"{league.name}-matches", format)


def _file(pieces: Iterator[bytes], name: str, format: Format) -> StreamingResponse:
    saved_as = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}.{format}"}
    return StreamingResponse(pieces, media_type=_MEDIA[format], headers=saved_as)
