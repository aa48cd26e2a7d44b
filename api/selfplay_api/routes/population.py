"""A league's population."""

from fastapi import APIRouter

from selfplay_api.http.access import READER
from selfplay_api.http.parameters import Paged, Role, StorageOf
from selfplay_api.services.leagues import leagues
from selfplay_api.services.training import population_views
from selfplay_league.wire.leagues import Page
from selfplay_league.wire.population import Member, MemberEvent

router = APIRouter(
    prefix="/v1/leagues/{league}/population", tags=["training"], dependencies=[READER]
)


@router.get("")
def list_members(league: str, storage: StorageOf, window: Paged, role: Role = None) -> Page[Member]:
    """The members that have started, each with its values and its lineage."""
    with storage.database.read() as session:
        row = leagues.find(session, league)
        events = population_views.whole_history(session, row, role)
        return window.of_list(population_views.members(session, row, events))


@router.get("/history")
def list_member_events(
    league: str, storage: StorageOf, window: Paged, role: Role = None
) -> Page[MemberEvent]:
    """Each member's start, contests, copies and retunes, oldest first."""
    with storage.database.read() as session:
        return population_views.history(session, leagues.find(session, league), role, window)
