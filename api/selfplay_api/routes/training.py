"""A league's training: running it, its health, and trainers of one's own."""

from fastapi import APIRouter, Request
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from selfplay_api.http.access import ADMIN, READER, Entrant, require_own
from selfplay_api.http.bodies import JsonRoute
from selfplay_api.http.freshness import read_fitted
from selfplay_api.http.parameters import Role, StorageOf
from selfplay_api.http.turns import heavy
from selfplay_api.services.jobs import jobs
from selfplay_api.services.leagues import leagues, players
from selfplay_api.services.training import health, menagerie, steering
from selfplay_api.store.tables import LeagueRow
from selfplay_league.training.health import Finding
from selfplay_league.wire.jobs import Job
from selfplay_league.wire.leagues import Page
from selfplay_league.wire.training import Encounters, Mixture, RunRequest

router = APIRouter(prefix="/v1/leagues/{league}", tags=["training"], route_class=JsonRoute)


@router.post("/run", status_code=202, dependencies=[ADMIN])
def run_league(league: str, request: RunRequest, storage: StorageOf) -> Page[Job]:
    """Start a train job for each of the league's learners, in each role."""
    with storage.database.write() as session:
        started = steering.run(session, league, request)
        return Page(items=[jobs.view(session, job) for job in started], next=None)


@router.get("/health", dependencies=[READER])
@heavy
async def read_health(
    request: Request, league: str, storage: StorageOf, role: Role = None
) -> Page[Finding]:
    """What may be wrong with its training, each with a remedy."""

    def find() -> LeagueRow:
        with storage.database.read() as session:
            return leagues.find(session, league)

    def read(session: Session, role: str) -> Page[Finding]:
        return Page(items=health.findings(session, row, role), next=None)

    row = await run_in_threadpool(find)
    return await read_fitted(request, row, role, "analysed", read)


@router.get("/players/{player}/opponents")
def read_opponents(
    league: str, player: str, token: Entrant, storage: StorageOf, role: Role = None
) -> Mixture:
    """The opponents that a player is due. An entrant is offered only its own snapshots."""
    require_own(token, league, player)
    with storage.database.read() as session:
        row = leagues.find(session, league)
        found = players.in_training(session, row, role, player)
        return menagerie.view(session, row, found, only_own=token.scope == "submit")


@router.post("/players/{player}/encounters", status_code=204)
def post_encounters(
    league: str,
    player: str,
    encounters: Encounters,
    token: Entrant,
    storage: StorageOf,
    role: Role = None,
) -> None:
    """Results from a trainer of one's own. They steer its opponents, and are not rated."""
    require_own(token, league, player)
    with storage.database.write() as session:
        row = leagues.lock_usable(session, league)
        found = players.in_training(session, row, role, player)
        menagerie.report(
            session, row, players.named(session, row, found.role, player, "entrant"), encounters
        )
