"""A competition's final: its deadline, its table and its versions."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from selfplay_api.dashboard.queries import overview, standings, task_sheet
from selfplay_api.dashboard.rendering import PageRoute, render
from selfplay_api.http.access import Watched
from selfplay_api.http.parameters import Role, StorageOf
from selfplay_api.services.competition import deadline, final_views
from selfplay_api.services.leagues import leagues

router = APIRouter(route_class=PageRoute)


@router.get("/leagues/{league}/final")
def final_page(
    request: Request,
    league: Watched,
    storage: StorageOf,
    role: Role = None,
    version: Annotated[int | None, Query(ge=1, lt=2**31)] = None,
    page: Annotated[int, Query(ge=1)] = 1,
) -> Response:
    with storage.database.read() as session:
        row = leagues.get(session, league.id)
        role = overview.chosen_role(session, row, role)
        final = final_views.view(session, row, role, version, request.state.token)
        return render(
            request,
            "final",
            league=row,
            roles=leagues.roles(session, row),
            final=final,
            seconds_left=final.rules.deadline.timestamp() - deadline.clock(session),
            scale=standings.scale([*final.items, *final.baselines]),
            sheet=task_sheet.of_final(final, page),
        )
