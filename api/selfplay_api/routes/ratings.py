"""The leaderboard, its analysis and its exports. A public league's need no token."""

from collections.abc import Iterator
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Request
from fastapi.responses import StreamingResponse
from sqlalchemy.orm import Session

from selfplay_api.http.access import Watched
from selfplay_api.http.freshness import read_fitted
from selfplay_api.http.parameters import Paged, Role, StorageOf
from selfplay_api.services.leagues import leagues
from selfplay_api.services.rating import exports, fits, ratings
from selfplay_league.core.leaderboard import Analysis, Standing
from selfplay_league.results.writing import Format, write_leaderboard, write_matches
from selfplay_league.wire.leagues import LeaderboardPage

router = APIRouter(prefix="/v1/leagues/{league}", tags=["ratings"])

Fresh = Annotated[bool, Query(description="Wait up to 30 s for a fit of all matches so far.")]
_MEDIA = {"csv": "text/csv; charset=utf-8", "json": "application/json"}


@router.get("/leaderboard")
async def read_leaderboard(
    request: Request,
    league: Watched,
    window: Paged,
    role: Role = None,
    retired: bool = False,
    fresh: Fresh = False,
) -> LeaderboardPage:
    """Active snapshots, best first, and with `retired` those too."""

    def read(session: Session, role: str) -> LeaderboardPage:
        page = ratings.leaderboard(session, league, role, retired, window)
        return LeaderboardPage(
            items=page.items,
            next=page.next,
            measure=league.settings.rating.measure,
            disagreement=fits.disagreement(session, league, role),
        )

    return await read_fitted(request, league, role, "fitted", read, "long" if fresh else "short")


@router.get("/analysis")
async def read_analysis(
    request: Request, league: Watched, role: Role = None, fresh: Fresh = False
) -> Analysis:
    """The payoff table, its Nash average, cycles and seat bias."""

    def read(session: Session, role: str) -> Analysis:
        return fits.analysis(session, league, role)

    return await read_fitted(request, league, role, "analysed", read, "long" if fresh else "short")


@router.get("/leaderboard.{format}", response_class=StreamingResponse)
async def export_leaderboard(
    request: Request, league: Watched, format: Format, role: Role = None, retired: bool = False
) -> StreamingResponse:
    """The whole leaderboard as `csv` or `json`."""

    def read(session: Session, role: str) -> list[Standing]:
        return ratings.leaderboard(session, league, role, retired).items

    standings = await read_fitted(request, league, role, "fitted", read, "strict")
    return _file(write_leaderboard(standings, format), f"{league.name}-leaderboard", format)


@router.get("/matches.{format}", response_class=StreamingResponse)
def export_matches(
    league: Watched, format: Format, storage: StorageOf, role: Role = None
) -> StreamingResponse:
    """Every match, or one role's, as `csv` or `json`. An import of it has the same Elo gaps."""
    with storage.database.read() as session:
        role = role and leagues.role_name(session, league, role)
    matches = exports.exported(storage.database, league, role)
    return _file(write_matches(matches, format), f"{league.name}-matches", format)


def _file(pieces: Iterator[bytes], name: str, format: Format) -> StreamingResponse:
    saved_as = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}.{format}"}
    return StreamingResponse(pieces, media_type=_MEDIA[format], headers=saved_as)
