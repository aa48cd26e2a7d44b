"""Leagues and their results."""

from typing import Annotated

from fastapi import APIRouter, Query

from selfplay_api.http.access import ADMIN, READER, AnyHolder, require_own
from selfplay_api.http.bodies import JsonRoute
from selfplay_api.http.parameters import Paged, StorageOf
from selfplay_api.services.leagues import creation, deletion, leagues
from selfplay_api.services.training import metrics, steering
from selfplay_league.core.records import Name
from selfplay_league.wire.leagues import (
    League,
    LeagueChange,
    LeagueRequest,
    Metric,
    Page,
)

router = APIRouter(prefix="/v1/leagues", tags=["leagues"], route_class=JsonRoute)


@router.post("", status_code=201, dependencies=[ADMIN])
def create_league(request: LeagueRequest, storage: StorageOf) -> League:
    """Create a league. Uploads and jobs wait until a worker has described its game."""
    with storage.database.write() as session:
        return leagues.view(creation.create(session, request))


@router.get("", dependencies=[READER])
def list_leagues(window: Paged, storage: StorageOf) -> Page[League]:
    """All leagues."""
    with storage.database.read() as session:
        return leagues.page(session, window)


@router.get("/{league}")
def read_league(league: str, token: AnyHolder, storage: StorageOf) -> League:
    """A league, its settings and its game's description."""
    require_own(token, league)
    with storage.database.read() as session:
        return leagues.view(leagues.find(session, league))


@router.patch("/{league}", dependencies=[ADMIN])
def change_league(league: str, change: LeagueChange, storage: StorageOf) -> League:
    """Publish, pause, resume or retune it."""
    with storage.database.write() as session:
        return leagues.view(steering.change(session, league, change))


@router.delete("/{league}", status_code=204, dependencies=[ADMIN])
def delete_league(league: str, storage: StorageOf) -> None:
    """Delete it for good, with its jobs, its tokens and the files that no other league uses."""
    deletion.delete_league(storage, league)


@router.get("/{league}/metrics", dependencies=[READER])
def list_metrics(
    league: str,
    window: Paged,
    storage: StorageOf,
    player: Name | None = None,
    job: Annotated[int | None, Query(ge=1, lt=2**63)] = None,
) -> Page[Metric]:
    """Training metrics, oldest first, of all learners or of one `player` or `job`."""
    with storage.database.read() as session:
        return metrics.page(session, leagues.find(session, league), player, job, window)
