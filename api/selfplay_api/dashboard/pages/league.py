"""A league: its leaderboard, its learners' progress, its payoffs and its health."""

import math
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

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

router = APIRouter(route_class=PageRoute)


class _Asked(BaseModel):
    role: Role = None
    sort: standings.Column = "rank"
    order: Literal["up", "down"] = "up"
    page: int = Field(1, ge=1)
    find: str = Field("", max_length=100)
    retired: bool = False
    heat: int = Field(16, ge=4, le=200)


@router.get("/leagues/{league}")
async def league_page(
    request: Request, league: Watched, asked: Annotated[_Asked, Query()]
) -> Response:
    return await heavy_reads(request).answer(request, league, _league_page, asked)


def _league_page(session: Session, request: Request, league: LeagueRow, asked: _Asked) -> Response:
    role = overview.chosen_role(session, league, asked.role)
    field = standings.of_role(session, league, role)
    analysis = fits.analysis(session, league, role)
    sought = asked.find.casefold()
    found = [each for each in field.listed(asked.retired) if sought in each.name.casefold()]
    pages = max(1, math.ceil(len(found) / standings.PAGE))
    page = min(asked.page, pages)
    ordered = standings.ordered(found, asked.sort, descending=asked.order == "down")
    rows = ordered[(page - 1) * standings.PAGE : page * standings.PAGE]
    reads_all = Viewer(request.state.token).reads_all
    return render(
        request,
        "league",
        league=league,
        role=role,
        roles=leagues.roles(session, league),
        active=field.listed(),
        retired=field.retired,
        set_aside=standings.set_aside(session, rows),
        rows=rows,
        scale=standings.scale(rows),
        asked=asked,
        page=page,
        pages=pages,
        curve=standings.curve(league, field),
        analysis=analysis,
        fit=fit_status.of_role(session, league, role),
        disagreement=fits.disagreement(session, league, role),
        heat_map=payoffs.heat_map(analysis, asked.heat),
        mixture=payoffs.mixture(analysis),
        findings=health.findings(session, league, role) if reads_all and field.everyone else [],
        jobs=workload.open_jobs(session, league) if reads_all else [],
    )
