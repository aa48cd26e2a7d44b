"""What entrants do for themselves."""

from fastapi import APIRouter

from selfplay_api.http.access import JoinKey, require_own
from selfplay_api.http.parameters import StorageOf
from selfplay_api.services.competition import joining
from selfplay_league.wire.fleet import NewToken

router = APIRouter(prefix="/v1", tags=["entrants"])


@router.post("/leagues/{league}/players/{player}/join", status_code=201)
def join_league(league: str, player: str, key: JoinKey, storage: StorageOf) -> NewToken:
    """Take a name that is free, and get its submit token. Send the join key as the token."""
    require_own(key, league)
    with storage.database.write() as session:
        return joining.join(session, league, player, key)
