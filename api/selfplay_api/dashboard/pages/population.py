"""A population: its members, who copied whom, and each setting's history."""

from fastapi import APIRouter, Request, Response

from selfplay_api.dashboard.queries import descent, overview
from selfplay_api.dashboard.rendering import PageRoute, render
from selfplay_api.http.access import READER
from selfplay_api.http.parameters import Role, StorageOf
from selfplay_api.services.leagues import leagues
from selfplay_api.services.training import population_views

router = APIRouter(route_class=PageRoute, dependencies=[READER])


@router.get("/leagues/{league}/population")
def population_page(
    request: Request, league: str, storage: StorageOf, role: Role = None
) -> Response:
    with storage.database.read() as session:
        row = leagues.find(session, league)
        role = overview.chosen_role(session, row, role)
        events = population_views.whole_history(session, row, role)
        members = population_views.members(session, row, events)
        timelines = descent.timelines(events, members)
        return render(
            request,
            "population",
            league=row,
            roles=leagues.roles(session, row),
            role=role,
            members=members,
            timelines=timelines,
            charts=descent.setting_charts(row.settings.population, timelines),
            changes=[each for each in reversed(events) if each.kind != "kept"],
        )
