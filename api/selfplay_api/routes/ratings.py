"""The leaderboard, its analysis and its exports. A public league's need no token."""

from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from sqlalchemy.orm import Session

from selfplay_api.http.access import Watched
from selfplay_api.http.freshness import Patience, read_fitted
from selfplay_api.http.heavy_reads import heavy_reads
from selfplay_api.http.parameters import Paged, Role, StorageOf
from selfplay_api.http.turns import heavy, is_long
from selfplay_api.services.leagues import extent, leagues
from selfplay_api.services.rating import fit_status, fits, ratings
from selfplay_api.services.rating.exports import Export
from selfplay_api.services.rating.fits import Stage
from selfplay_api.store.paging import Window
from selfplay_api.store.tables import LeagueRow
from selfplay_league.core.leaderboard import Analysis
from selfplay_league.results.writing import Format, write_leaderboard
from selfplay_league.wire.leagues import LeaderboardPage, Page

router = APIRouter(prefix="/v1/leagues/{league}", tags=["ratings"])

Fresh = Annotated[bool, Query(description="Wait up to 30 s for a fit of all matches so far.")]
_MEDIA = {"csv": "text/csv; charset=utf-8", "json": "application/json"}


@router.get("/leaderboard", response_model=LeaderboardPage)
async def read_leaderboard(
    request: Request,
    league: Watched,
    window: Paged,
    role: Role = None,
    retired: bool = False,
    fresh: Fresh = False,
) -> Response:
    """Active snapshots, best first, and with `retired` those too."""

    def read(session: Session, role: str) -> Response:
        return _leaderboard(session, request, league, role, retired, window)

    patience: Patience = "long" if fresh else "short"
    if not is_long(window):
        return await read_fitted(request, league, role, "fitted", read, patience)
    role = await _fitted_role(request, league, role, "fitted", patience)
    return await heavy_reads(request).answer(request, league, _leaderboard, role, retired, window)


def _leaderboard(
    session: Session, _: Request, league: LeagueRow, role: str, retired: bool, window: Window
) -> Response:
    rows = ratings.leaderboard(session, league, role, retired, window)
    page = LeaderboardPage(
        items=rows.items,
        next=rows.next,
        measure=league.settings.rating.measure,
        fit=fit_status.of_role(session, league, role),
        disagreement=fits.disagreement(session, league, role),
    )
    return Response(page.model_dump_json(), media_type=_MEDIA["json"])


@router.get("/roles")
def list_roles(league: Watched, storage: StorageOf) -> Page[str]:
    """The names of its roles, each of which has a leaderboard."""
    with storage.database.read() as session:
        return Page(items=leagues.roles(session, league), next=None)


@router.get("/analysis", response_model=Analysis)
@heavy
async def read_analysis(
    request: Request, league: Watched, role: Role = None, fresh: Fresh = False
) -> Response:
    """The payoff table, its Nash average, cycles and seat bias."""
    role = await _fitted_role(request, league, role, "analysed", "long" if fresh else "short")
    return await heavy_reads(request).answer(request, league, _analysis, role)


def _analysis(session: Session, _: Request, league: LeagueRow, role: str) -> Response:
    analysis = fits.analysis(session, league, role)
    return Response(analysis.model_dump_json(), media_type=_MEDIA["json"])


@router.get("/leaderboard.{format}", response_class=StreamingResponse)
@heavy
async def export_leaderboard(
    request: Request, league: Watched, format: Format, role: Role = None, retired: bool = False
) -> Response:
    """The whole leaderboard as `csv` or `json`."""
    role = await _fitted_role(request, league, role, "fitted", "strict")
    reads = heavy_reads(request)
    return await reads.answer(request, league, _leaderboard_file, role, retired, format)


def _leaderboard_file(
    session: Session, _: Request, league: LeagueRow, role: str, retired: bool, format: Format
) -> Response:
    standings = ratings.leaderboard(session, league, role, retired).items
    headers = _file_headers(f"{league.name}-leaderboard", format)
    return Response(b"".join(write_leaderboard(standings, format)), headers=headers)


@router.get("/matches.{format}", response_class=StreamingResponse)
@heavy
def export_matches(
    request: Request, league: Watched, format: Format, storage: StorageOf, role: Role = None
) -> StreamingResponse:
    """Every match, or one role's, as `csv` or `json`. An import of it has the same Elo gaps."""
    with storage.database.read() as session:
        role = role and leagues.role_name(session, league, role)
        end = extent.last_match(session, league)
        is_large = extent.is_slow_to_read(session, league)
    export = Export(league.id, league.rated_since, role, format)
    pieces = heavy_reads(request).export(export, end, is_large)
    return StreamingResponse(pieces, headers=_file_headers(f"{league.name}-matches", format))


async def _fitted_role(
    request: Request, league: LeagueRow, role: str | None, stage: Stage, patience: Patience
) -> str:
    """The role's name, once `stage` has caught up."""
    return await read_fitted(request, league, role, stage, lambda _, name: name, patience)


def _file_headers(name: str, format: Format) -> dict[str, str]:
    return {
        "Content-Type": _MEDIA[format],
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}.{format}",
    }
