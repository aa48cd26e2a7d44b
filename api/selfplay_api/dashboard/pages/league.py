"""A league: its leaderboard, its learners' progress, its payoffs and its health."""

import math
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response

from selfplay_api.dashboard.queries import overview, payoffs, standings
from selfplay_api.dashboard.rendering import PageRoute, render
from selfplay_api.dashboard.viewer import Viewing
from selfplay_api.http.access import Watched
from selfplay_api.http.parameters import Role, StorageOf
from selfplay_api.services.rating import fits
from selfplay_api.services.training import health

router = APIRouter(route_class=PageRoute)


@router.get("/leagues/{league}")
def league_page(
    request: Request,
    league: Watched,
    viewer: Viewing,
    storage: StorageOf,
    role: Role = None,
    sort: standings.Column = "rank",
    order: Literal["up", "down"] = "up",
    page: Annotated[int, Query(ge=1)] = 1,
    find: Annotated[str, Query(max_length=100)] = "",
    retired: bool = False,
    heat: Annotated[int, Query(ge=4, le=200)] = 16,
) -> Response:
    with storage.database.read() as session:
        league = session.merge(league, load=False)
        role = overview.chosen_role(session, league, role)
        field = standings.of_role(session, league, role)
        analysis = fits.analysis(session, league, role)
        found = [each for each in field.listed(retired) if find.casefold() in each.name.casefold()]
        pages = max(1, math.ceil(len(found) / standings.PAGE))
        page = min(page, pages)
        ordered = standings.ordered(found, sort, descending=order == "down")
        rows = ordered[(page - 1) * standings.PAGE : page * standings.PAGE]
        reads_all = viewer.reads_all
        return render(
            request,
            "league",
            league=league,
            role=role,
            roles=overview.roles(session, league),
            active=field.listed(),
            retired=field.retired,
            rows=rows,
            scale=standings.scale(rows),
            asked={"sort": sort, "order": order, "find": find, "retired": retired, "heat": heat},
            page=page,
            pages=pages,
            curve=standings.curve(league, field),
            analysis=analysis,
            disagreement=fits.disagreement(session, league, role),
            heat_map=payoffs.heat_map(analysis, heat),
            mixture=payoffs.mixture(analysis),
            findings=health.findings(session, league, role) if reads_all and field.everyone else [],
            jobs=overview.open_jobs(session, league) if reads_all else [],
        )
