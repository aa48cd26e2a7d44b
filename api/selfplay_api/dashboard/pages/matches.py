"""A league's matches, and one match with its replay."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from sqlalchemy.orm import Session

from selfplay_api.dashboard.queries import encounters, replays
from selfplay_api.dashboard.rendering import PageRoute, league_path, render, see
from selfplay_api.http.access import ADMIN, READER, Watched
from selfplay_api.http.heavy_reads import heavy_reads
from selfplay_api.http.parameters import RowId, StorageOf
from selfplay_api.services.jobs import jobs
from selfplay_api.services.jobs.kinds import replay
from selfplay_api.services.leagues import leagues
from selfplay_api.services.operations import files
from selfplay_api.services.rating import matches
from selfplay_api.store.storage import Storage
from selfplay_api.store.tables import LeagueRow, MatchRow, SnapshotRow
from selfplay_league.core.errors import Conflict, NotFound
from selfplay_league.wire.jobs import OPEN_STATES, ReplayRequest

_PAGE = 25
_Id = Annotated[int | None, Query(ge=1, lt=2**63)]

router = APIRouter(route_class=PageRoute)


@router.get("/leagues/{league}/matches")
async def matches_page(
    request: Request,
    league: Watched,
    snapshot: _Id = None,
    before: _Id = None,
    replayed: bool = False,
) -> Response:
    reads = heavy_reads(request)
    return await reads.answer(request, league, _matches_page, snapshot, before, replayed)


def _matches_page(
    session: Session,
    request: Request,
    league: LeagueRow,
    snapshot: int | None,
    before: int | None,
    replayed: bool,
) -> Response:
    conditions = []
    if before:
        conditions.append(MatchRow.id < before)
    if snapshot:
        conditions.append(encounters.seated(snapshot))
    if replayed:
        conditions.append(MatchRow.id.in_(replay.filmed(league)))
    found = encounters.latest(session, league, _PAGE + 1, *conditions)
    return render(
        request,
        "matches",
        league=league,
        encounters=found[:_PAGE],
        older=found[_PAGE - 1].match.id if found[_PAGE:] else None,
        # Only one that has played here is named, since others may be no business of theirs.
        whose=session.get(SnapshotRow, snapshot) if snapshot and found else None,
        asked={"snapshot": snapshot, "before": before, "replayed": replayed},
        filmed=set(session.scalars(replay.filmed(league))),
    )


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
            snapshots={id: session.get_one(SnapshotRow, id) for id in set(match.lineup)},
            round=encounters.latest(session, league, 9, MatchRow.round_id == match.round_id),
            job=job and jobs.view(session, job),
            has_film=bool(replay.film_of(job)),
            why_no_replay=replays.why_no_replay(session, match),
        )


@router.post("/leagues/{league}/matches/{id}/replay", dependencies=[ADMIN])
def ask_for_replay(league: str, id: RowId, storage: StorageOf) -> Response:
    """It costs a worker's time, so it takes the scope that starts jobs, and is done only once."""
    with storage.database.write() as session:
        row = leagues.lock_usable(session, league)
        match = matches.find(session, id, row)
        job = replay.of_match(session, row, id)
        if not (job and (job.state in OPEN_STATES or replay.film_of(job))):
            if why_no_replay := replays.why_no_replay(session, match):
                raise Conflict(why_no_replay)
            jobs.start(session, league, ReplayRequest(match=id))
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
