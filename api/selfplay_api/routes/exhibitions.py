"""Playing against snapshots."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from selfplay_api.http.access import Watched
from selfplay_api.http.bodies import JsonRoute
from selfplay_api.http.long_poll import wait_for
from selfplay_api.http.parameters import StorageOf
from selfplay_api.services.exhibitions import exhibitions, views
from selfplay_api.services.jobs import jobs, queueing
from selfplay_league.wire.exhibitions import Exhibition, ExhibitionRequest, Insight, MoveRequest

router = APIRouter(
    prefix="/v1/leagues/{league}/exhibitions", tags=["exhibitions"], route_class=JsonRoute
)

_Wait = Annotated[float, Query(ge=0, le=30, description="Seconds to wait for the other seats.")]
_Insight = Annotated[
    Insight,
    Query(description="`fair` adds what snapshots think, unless that tells of anything hidden."),
]


@router.post("", status_code=202)
def start_exhibition(
    request: Request, league: Watched, asked: ExhibitionRequest, storage: StorageOf
) -> Exhibition:
    """Take a seat in an unrated match. All but admins need the league's `exhibitions.guests`."""
    token = request.state.token
    with storage.database.write() as session:
        return views.view(session, exhibitions.start(session, league.name, asked, token), token)


@router.get("/{key}")
async def read_exhibition(
    request: Request,
    league: Watched,
    key: str,
    storage: StorageOf,
    insight: _Insight = "none",
    wait: _Wait = 0,
) -> Exhibition:
    """What the person's seat may see. With `wait`, it is answered when the others have moved."""
    token = request.state.token

    def latest_job() -> int:
        with storage.database.read() as session:
            return exhibitions.find(session, league, key, token).job_id

    def has_ended(session: Session) -> bool:
        return not jobs.is_open(session, job)

    def read() -> Exhibition:
        with storage.database.read() as session:
            exhibition = exhibitions.find(session, league, key, token)
            return views.view(session, exhibition, token, insight)

    if wait:
        job = await run_in_threadpool(latest_job)
        await wait_for(request, storage.database, queueing.end_of(job), wait, has_ended)
    return await run_in_threadpool(read)


@router.post("/{key}/moves", status_code=202)
def make_move(
    request: Request, league: Watched, key: str, asked: MoveRequest, storage: StorageOf
) -> Exhibition:
    """Make the person's move. Sending it twice makes it once."""
    token = request.state.token
    with storage.database.write() as session:
        return views.view(session, exhibitions.move(session, league.id, key, asked, token), token)
