"""What entrants do for themselves."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from selfplay_api.http.access import AnyHolder, Entrant, JoinKey, ReaderOrEntrant, require_own
from selfplay_api.http.parameters import Paged, RowId, StorageOf
from selfplay_api.http.turns import heavy
from selfplay_api.routes.files import file_response
from selfplay_api.services.competition import (
    allowance,
    joining,
    match_replays,
    own_matches,
    printouts,
)
from selfplay_api.services.jobs.kinds import replay
from selfplay_api.services.leagues import leagues, snapshots
from selfplay_api.services.operations import tokens
from selfplay_league.core.records import Name
from selfplay_league.wire.entrants import Allowance, OwnMatch, OwnReplay, Printout
from selfplay_league.wire.fleet import NewToken, Token
from selfplay_league.wire.leagues import Page

router = APIRouter(prefix="/v1", tags=["entrants"])


@router.post("/leagues/{league}/players/{player}/join", status_code=201)
def join_league(league: str, player: str, key: JoinKey, storage: StorageOf) -> NewToken:
    """Take a name that is free, and get its submit token. Send the join key as the token."""
    require_own(key, league)
    with storage.database.write() as session:
        return joining.join(session, league, player, key)


@router.get("/token")
def read_own_token(token: AnyHolder) -> Token:
    """The token that was sent: its scope, its league and its player."""
    return tokens.view(token)


@router.get("/leagues/{league}/players/{player}/allowance")
def read_allowance(league: str, player: Name, token: Entrant, storage: StorageOf) -> Allowance:
    """The uploads and replays that an entrant has left, and the time until the deadline."""
    require_own(token, league, player)
    with storage.database.read() as session:
        return allowance.of_entrant(session, leagues.find(session, league), player, token)


@router.get("/leagues/{league}/players/{player}/matches")
@heavy
def list_own_matches(
    league: str,
    player: Name,
    token: ReaderOrEntrant,
    window: Paged,
    storage: StorageOf,
    snapshot: Annotated[int | None, Query(ge=1, lt=2**63)] = None,
    forfeited: bool = False,
) -> Page[OwnMatch]:
    """A player's matches, newest first: all, one `snapshot`'s, or those that it `forfeited`."""
    require_own(token, league, player)
    with storage.database.read() as session:
        row = leagues.find(session, league)
        return own_matches.page(session, row, player, snapshot, forfeited, window)


@router.get("/snapshots/{id}/printouts")
def list_printouts(id: RowId, token: Entrant, window: Paged, storage: StorageOf) -> Page[Printout]:
    """What its source printed, in its trial and lately. An entrant gets only its own."""
    with storage.database.read() as session:
        snapshot = snapshots.find(session, id)
        require_own(token, snapshot.league.name, snapshot.player.name)
        return window.of_list(printouts.of_snapshot(session, id))


@router.post("/matches/{id}/replay", status_code=202)
def ask_for_own_replay(id: RowId, token: Entrant, storage: StorageOf) -> OwnReplay:
    """Have a match played again, unless it has been. An entrant may ask for its own."""
    with storage.database.write() as session:
        return match_replays.view(match_replays.ask(session, id, token), id)


@router.get("/matches/{id}/replay")
def read_own_replay(id: RowId, token: Entrant, storage: StorageOf) -> OwnReplay:
    """How far that has got."""
    with storage.database.read() as session:
        return match_replays.view(match_replays.find(session, id, token), id)


@router.get("/matches/{id}/replay/native", response_class=StreamingResponse)
def download_own_replay(id: RowId, token: Entrant, storage: StorageOf) -> StreamingResponse:
    """That replay, in the game's own format."""
    with storage.database.read() as session:
        digest = replay.native_file(match_replays.find(session, id, token))
    return file_response(storage, digest, f"{id}.replay.lzma")
