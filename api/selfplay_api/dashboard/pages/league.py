"""A league: its leaderboard, its learners' progress, its payoffs and its health."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from selfplay_api.dashboard.paging import Paging
from selfplay_api.dashboard.queries import overview, payoffs, standings, workload
from selfplay_api.dashboard.rendering import PageRoute, render
from selfplay_api.dashboard.viewer import Viewer
from selfplay_api.http.access import Watched
from selfplay_api.http.heavy_reads import heavy_reads
from selfplay_api.http.parameters import Role
from selfplay_api.services.leagues import leagues
from selfplay_api.services.rating import fit_status, fits
from selfplay_api.services.training import health
from selfplay_api.store.tables import LeagueRow

_ROWS_A_PAGE = 15

router = APIRouter(route_class=PageRoute)


class _StandingsQuery(BaseModel):
    role: Role = None
    sort: standings.Column = "rank"
    order: Literal["up", "down"] = "up"
    page: int = Field(1, ge=1)
    find: str = Field("", max_length=100)
    retired: bool = False
    heat: int = Field(16, ge=4, le=200)


@router.get("/leagues/{league}")
async def league_page(
    request: Request, league: Watched, asked: Annotated[_StandingsQuery, Query()]
) -> Response:
    return await heavy_reads(request).answer(request, league, _league_page, asked)


def _league_page(
    session: Session, request: Request, league: LeagueRow, asked: _StandingsQuery
) -> Response:
    role = overview.chosen_role(session, league, asked.role)
    leaderboard = standings.of_role(session, league, role)
    analysis = fits.analysis(session, league, role)
    sought = asked.find.casefold()
    found = [each for each in leaderboard.listed(asked.retired) if sought in each.name.casefold()]
    paging = Paging(rows=len(found), size=_ROWS_A_PAGE, asked=asked.page)
    ordered = standings.ordered(found, asked.sort, descending=asked.order == "down")
    rows = ordered[paging.shown]
    reads_all = Viewer(request.state.token).reads_all
    shows_health = reads_all and leaderboard.everyone
    return render(
        request,
        "league",
        league=league,
        role=role,
        roles=leagues.roles(session, league),
        active=leaderboard.listed(),
        retired=leaderboard.retired,
        set_aside=standings.set_aside(session, rows),
        rows=rows,
        scale=standings.scale(rows),
        asked=asked,
        paging=paging,
        curve=standings.curve(league, leaderboard),
        analysis=analysis,
        fit=fit_status.of_role(session, league, role),
        disagreement=fits.disagreement(session, league, role),
        heat_map=payoffs.heat_map(analysis, asked.heat),
        mixture=payoffs.mixture(analysis),
        findings=health.findings(session, league, role) if shows_health else [],
        jobs=workload.open_jobs(session, league) if reads_all else [],
    )
