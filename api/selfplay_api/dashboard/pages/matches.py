"""A league's matches, and one match with its replay."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from sqlalchemy.orm import Session

from selfplay_api.dashboard.addresses import league_path
from selfplay_api.dashboard.queries import encounters, match_search
from selfplay_api.dashboard.queries.match_search import Filters
from selfplay_api.dashboard.rendering import PageRoute, render, see
from selfplay_api.dashboard.viewer import Viewer
from selfplay_api.http.access import READER, Entrant, Watched, require_own
from selfplay_api.http.heavy_reads import heavy_reads
from selfplay_api.http.parameters import RowId, StorageOf
from selfplay_api.services.competition import match_replays
from selfplay_api.services.jobs import jobs
from selfplay_api.services.jobs.kinds import replay
from selfplay_api.services.leagues import leagues
from selfplay_api.services.operations import files
from selfplay_api.services.rating import matches
from selfplay_api.store.storage import Storage
from selfplay_api.store.tables import LeagueRow, MatchRow
from selfplay_league.core.errors import NotFound

router = APIRouter(route_class=PageRoute)


@router.get("/leagues/{league}/matches")
async def matches_page(
    request: Request, league: Watched, filters: Annotated[Filters, Query()]
) -> Response:
    return await heavy_reads(request).answer(request, league, _matches_page, filters)


def _matches_page(
    session: Session, request: Request, league: LeagueRow, filters: Filters
) -> Response:
    viewer = Viewer(request.state.token)
    return render(
        request,
        "matches",
        league=league,
        roles=leagues.roles(session, league),
        asked=filters,
        offered=match_search.offered(session, league, filters, viewer),
        found=match_search.search(session, league, filters, viewer),
        most_searched=match_search.MOST_SEARCHED,
        filmed=set(session.scalars(replay.filmed(league))),
    )


@router.get("/matches/{id}", dependencies=[READER])
def match_by_id(id: RowId, storage: StorageOf) -> Response:
    """The address that `selfplay exploit` prints."""
    with storage.database.read() as session:
        return see(league_path(matches.find(session, id).round.league.name, "matches", id))


@router.get("/leagues/{league}/matches/{id}")
def match_page(request: Request, league: Watched, id: RowId, storage: StorageOf) -> Response:
    with storage.database.read() as session:
        match = matches.find(session, id, league)
        job = replay.of_match(session, league, id)
        return render(
            request,
            "match",
            league=league,
            encounter=encounters.described(session, [match])[0],
            roles=leagues.roles(session, league),
            snapshots=encounters.snapshots_of(session, match.lineup),
            round=encounters.latest_rows(session, league, 9, MatchRow.round_id == match.round_id),
            job=job and jobs.view(session, job),
            has_film=bool(replay.film_of(job)),
            why_no_replay=match_replays.why_no_replay(session, match),
        )


@router.post("/leagues/{league}/matches/{id}/replay")
def ask_for_replay(league: str, id: RowId, token: Entrant, storage: StorageOf) -> Response:
    """It costs a worker's time, so it takes an admin or one who played, and is done only once."""
    require_own(token, league)
    with storage.database.write() as session:
        matches.find(session, id, leagues.find(session, league))
        match_replays.ask(session, id, token)
    return see(league_path(league, "matches", id))


@router.get("/leagues/{league}/matches/{id}/film")
def match_film(league: Watched, id: RowId, storage: StorageOf) -> Response:
    with storage.database.read() as session:
        matches.find(session, id, league)
        digest = replay.film_of(replay.of_match(session, league, id))
    return _film(storage, digest, f"match {id}")


@router.get("/jobs/{id}/film", dependencies=[READER])
def job_film(id: RowId, storage: StorageOf) -> Response:
    with storage.database.read() as session:
        digest = replay.film_of(jobs.find(session, id))
    return _film(storage, digest, f"job {id}")


def _film(storage: Storage, digest: str | None, whose: str) -> Response:
    if not digest:
        raise NotFound(f"{whose} has no replay")
    size, chunks = files.read(storage, digest)
    headers = {
        "Content-Length": str(size),
        "Content-Encoding": "gzip",
        "Cache-Control": "private, no-cache",
        "X-Content-Type-Options": "nosniff",
    }
    return StreamingResponse(chunks, media_type="application/json", headers=headers)
