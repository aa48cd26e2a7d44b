"""What each league takes on disk."""

from fastapi import APIRouter, Request, Response

from selfplay_api.dashboard.rendering import PageRoute, render
from selfplay_api.http.access import READER
from selfplay_api.http.parameters import StorageOf
from selfplay_api.services.leagues import disk_use

router = APIRouter(route_class=PageRoute)


@router.get("/disk", dependencies=[READER])
def disk_page(request: Request, storage: StorageOf) -> Response:
    with storage.database.read() as session:
        return render(request, "disk", uses=disk_use.of_leagues(session))
