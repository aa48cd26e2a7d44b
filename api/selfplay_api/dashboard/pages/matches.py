"""A league's matches, and one match with its replay."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from sqlalchemy.orm import Session

from selfplay_api.dashboard.queries import encounters
from selfplay_api.dashboard.rendering import PageRoute, league_path, render, see
from selfplay_api.dashboard.viewer import Viewer
from selfplay_api.http.access import READER, Entrant, Watched, require_own
from selfplay_api.http.heavy_reads import heavy_reads
from selfplay_api.http.parameters import RowId, StorageOf
from selfplay_api.services.competition import match_replays, own_matches
from selfplay_api.services.jobs import jobs
from selfplay_api.services.jobs.kinds import replay
from selfplay_api.services.leagues import leagues
from selfplay_api.services.operations import files
from selfplay_api.services.rating import matches
from selfplay_api.store.storage import Storage
from selfplay_api.store.tables import LeagueRow, MatchRow, SnapshotRow
from selfplay_league.core.errors import NotFound

_PAGE = 25
_Id = Annotated[int | None, Query(ge=1, lt=2**63)]
_Own = Literal["matches", "forfeits"] | None
_MOST_FORFEITS = 1000

router = APIRouter(route_class=PageRoute)


@router.get("/leagues/{league}/matches")
async def matches_page(
    request: Request,
    league: Watched,
    snapshot: _Id = None,
    before: _Id = None,
    replayed: bool = False,
    own: _Own = None,
) -> Response:
    reads = heavy_reads(request)
    return await reads.answer(request, league, _matches_page, snapshot, before, replayed, own)


def _matches_page(
    session: Session,
    request: Request,
    league: LeagueRow,
    snapshot: int | None,
    before: int | None,
    replayed: bool,
    own: _Own,
) -> Response:
    conditions = []
    if before:
        conditions.append(MatchRow.id < before)
    if snapshot:
        conditions.append(matches.seated(snapshot))
    if replayed:
        conditions.append(MatchRow.id.in_(replay.filmed(league)))
    token = request.state.token
    if own and Viewer(token).enters(league):
        ids = own_matches.snapshot_ids(session, league, token.player)
        conditions.append(own_matches.with_any_of(ids))
        if own == "forfeits":
            forfeited = sorted(own_matches.forfeited_by(session, league, ids))
            conditions.append(MatchRow.id.in_(forfeited[-_MOST_FORFEITS:]))
    found = encounters.latest(session, league, _PAGE + 1, *conditions)
    return render(
        request,
        "matches",
        league=league,
        encounters=found[:_PAGE],
        older=found[_PAGE - 1].match.id if found[_PAGE:] else None,
        # Only one that has played here is named, since others may be no business of theirs.
        whose=session.get(SnapshotRow, snapshot) if snapshot and found else None,
        asked={"snapshot": snapshot, "before": before, "replayed": replayed, "own": own},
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
