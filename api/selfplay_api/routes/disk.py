"""What leagues take on disk."""

from fastapi import APIRouter

from selfplay_api.http.access import READER
from selfplay_api.http.parameters import Paged, StorageOf
from selfplay_api.http.turns import heavy
from selfplay_api.services.leagues import disk_use
from selfplay_league.wire.disk import DiskUse
from selfplay_league.wire.leagues import Page

router = APIRouter(prefix="/v1", tags=["leagues"])


@router.get("/disk-use", dependencies=[READER])
@heavy
def list_disk_use(window: Paged, storage: StorageOf) -> Page[DiskUse]:
    """What each league takes on disk, largest first."""
    with storage.database.read() as session:
        return window.of_list(disk_use.of_leagues(session))
