"""Every league that the viewer may watch."""

from fastapi import APIRouter, Request, Response

from selfplay_api.dashboard.queries import overview
from selfplay_api.dashboard.rendering import PageRoute, render, see
from selfplay_api.dashboard.viewer import Viewing
from selfplay_api.http.parameters import StorageOf

router = APIRouter(route_class=PageRoute)


@router.get("/")
def home_page(request: Request, viewer: Viewing, storage: StorageOf) -> Response:
    with storage.database.read() as session:
        summaries = overview.summaries(session, viewer)
        if not (summaries or viewer.token):
            return see("/sign-in")
        return render(request, "home", summaries=summaries)
