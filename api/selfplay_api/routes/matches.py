"""Matches, in and out."""

from fastapi import APIRouter

from selfplay_api.http.access import READER
from selfplay_api.http.parameters import Paged, RowId, StorageOf
from selfplay_api.services import leagues, matches
from selfplay_league.wire.leagues import Match, Page

router = APIRouter(prefix="/v1", tags=["matches"])


@router.get("/leagues/{league}/matches", dependencies=[READER])
def list_matches(league: str, window: Paged, storage: StorageOf) -> Page[Match]:
    """Matches of every purpose, oldest first."""
    with storage.database.read() as session:
        return matches.page(session, leagues.find(session, league), window)


@router.get("/matches/{id}", dependencies=[READER])
def read_match(id: RowId, storage: StorageOf) -> Match:
    """A match, with all that it takes to play it again."""
    with storage.database.read() as session:
        return matches.view(matches.find(session, id))
