"""Starting, watching and cancelling jobs."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import StreamingResponse
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from selfplay_api.http.access import ADMIN, READER, AdminOrGate, ReaderOrGate, require_own
from selfplay_api.http.bodies import JsonRoute
from selfplay_api.http.long_poll import wait_for
from selfplay_api.http.parameters import Paged, RowId, StorageOf
from selfplay_api.routes.files import file_response
from selfplay_api.services.competition import gate_tokens
from selfplay_api.services.jobs import jobs, provenance, queueing
from selfplay_api.services.jobs.kinds import replay
from selfplay_api.services.leagues import leagues
from selfplay_league.core.errors import NotFound
from selfplay_league.wire.jobs import Job, JobLog, JobRequest, JobState
from selfplay_league.wire.leagues import Page
from selfplay_league.wire.provenance import Provenance

router = APIRouter(prefix="/v1", tags=["jobs"], route_class=JsonRoute)

Wait = Annotated[float, Query(ge=0, le=30, description="Seconds to wait for the job to end.")]


@router.post("/leagues/{league}/jobs", status_code=202)
def start_job(league: str, request: JobRequest, token: AdminOrGate, storage: StorageOf) -> Job:
    """Start a job: `train`, `evaluate`, `replay`, `gate` or `exploit`."""
    require_own(token, league)
    with storage.database.write() as session:
        if token.scope == "gate":
            return jobs.view(session, gate_tokens.start(session, league, request, token))
        return jobs.view(session, jobs.start(session, league, request))


@router.get("/leagues/{league}/jobs", dependencies=[READER])
def list_league_jobs(
    league: str, window: Paged, storage: StorageOf, state: JobState | None = None
) -> Page[Job]:
    """A league's jobs, oldest first."""
    with storage.database.read() as session:
        return jobs.page(session, leagues.find(session, league), state, window)


@router.get("/jobs", dependencies=[READER])
def list_jobs(window: Paged, storage: StorageOf, state: JobState | None = None) -> Page[Job]:
    """Every league's jobs, oldest first."""
    with storage.database.read() as session:
        return jobs.page(session, None, state, window)


@router.get("/jobs/{id}")
async def read_job(
    request: Request, id: RowId, token: ReaderOrGate, storage: StorageOf, wait: Wait = 0
) -> Job:
    """A job and its progress. With `wait`, an open job is answered when it ends, or after that."""

    def has_ended(session: Session) -> bool:
        return not jobs.is_open(session, id)

    def read() -> Job:
        with storage.database.read() as session:
            job = jobs.find(session, id)
            if token.scope == "gate" and not gate_tokens.is_own(job, token):
                raise NotFound(f"job {id} is no gate of this token's")
            return jobs.view(session, job)

    await wait_for(request, storage.database, queueing.end_of(id), wait, has_ended)
    return await run_in_threadpool(read)


@router.get("/jobs/{id}/log", dependencies=[READER])
def read_log(request: Request, id: RowId, window: Paged, storage: StorageOf) -> Page[JobLog]:
    """What each attempt printed. The log of a final or an exhibition is for admins."""
    with storage.database.read() as session:
        return jobs.log(session, id, window, is_admin=request.state.token.scope == "admin")


@router.get("/jobs/{id}/provenance", dependencies=[READER])
def read_job_provenance(request: Request, id: RowId, storage: StorageOf) -> Provenance:
    """The seed, settings, replicas and versions that its finished parts ran under."""
    with storage.database.read() as session:
        job = jobs.find(session, id)
        if request.state.token.scope != "admin":
            jobs.require_unsealed(job, "record")
        return provenance.of_job(session, job)


@router.get("/jobs/{id}/replay", dependencies=[READER], response_class=StreamingResponse)
def download_replay(id: RowId, storage: StorageOf) -> StreamingResponse:
    """What a replay job recorded, in the game's own format."""
    with storage.database.read() as session:
        digest = replay.native_file(jobs.find(session, id))
    return file_response(storage, digest, f"{id}.replay.lzma")


@router.post("/jobs/{id}/cancel", dependencies=[ADMIN])
def cancel_job(id: RowId, storage: StorageOf) -> Job:
    """Stop a job. What its finished parts saved stays."""
    with storage.database.write() as session:
        return jobs.view(session, jobs.cancel(session, id))
