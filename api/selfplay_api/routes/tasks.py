"""Curricula, and results by task."""

from typing import Literal

from fastapi import APIRouter, Request
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from selfplay_api.http.access import ADMIN, READER, ReaderOrEntrant, require_own
from selfplay_api.http.bodies import FILE_BODY, received_file
from selfplay_api.http.parameters import Paged, RowId, StorageOf
from selfplay_api.http.turns import heavy
from selfplay_api.routes.files import file_response
from selfplay_api.services.leagues import leagues
from selfplay_api.services.operations import files
from selfplay_api.services.training import curricula, task_results
from selfplay_api.store.storage import Storage
from selfplay_league.checkpoints.folder import Draft
from selfplay_league.core.curriculum import Curriculum, read_curriculum
from selfplay_league.core.records import Name
from selfplay_league.core.spec import Mode
from selfplay_league.wire.leagues import Page
from selfplay_league.wire.tasks import CurriculumVersion, SnapshotTasks, TaskResults

MOST_CURRICULUM_BYTES = 2**28

router = APIRouter(prefix="/v1/leagues/{league}", tags=["tasks"])


@router.post("/curricula", status_code=201, dependencies=[ADMIN], openapi_extra=FILE_BODY)
async def post_curriculum(league: str, request: Request, storage: StorageOf) -> CurriculumVersion:
    """Add the next curriculum. Workers run its source, unconfined."""

    def add(draft: Draft) -> CurriculumVersion:
        curriculum = sent_curriculum(storage, league, draft)
        with storage.database.read() as session:
            curricula.check(session, leagues.find(session, league), curriculum)
        files.store(storage, draft)
        with storage.database.write() as session:
            return curricula.view(curricula.add(session, league, curriculum, draft.digest))

    async with received_file(request, storage, MOST_CURRICULUM_BYTES) as draft:
        return await run_in_threadpool(add, draft)


def sent_curriculum(storage: Storage, league: str, draft: Draft) -> Curriculum:
    draft.sync()
    with storage.database.read() as session:
        game = leagues.find(session, league).game
    return read_curriculum(game, draft.path.read_bytes())


@router.get("/curricula", dependencies=[READER])
def list_curricula(league: str, window: Paged, storage: StorageOf) -> Page[CurriculumVersion]:
    """A league's curricula, oldest first. The last is in use."""
    with storage.database.read() as session:
        return curricula.page(session, leagues.find(session, league), window)


@router.get("/curricula/{version}", dependencies=[ADMIN], response_class=StreamingResponse)
def download_curriculum(league: str, version: RowId, storage: StorageOf) -> StreamingResponse:
    """A curriculum's file, with its held-out tasks."""
    digest = curricula.file_of(storage, league, version)
    return file_response(storage, digest, f"{league}-{version}.curriculum")


@router.get("/task-results", dependencies=[READER])
@heavy
def list_task_results(
    league: str,
    window: Paged,
    storage: StorageOf,
    mode: Mode | None = None,
    player: Name | None = None,
) -> Page[TaskResults]:
    """Results by task over time, oldest first, of all modes and players or of one."""
    with storage.database.read() as session:
        return task_results.over_time(session, leagues.find(session, league), mode, player, window)


@router.get("/task-scores")
@heavy
def list_task_scores(
    league: str,
    token: ReaderOrEntrant,
    window: Paged,
    storage: StorageOf,
    mode: Literal["pvp", "pve"] | None = None,
) -> Page[SnapshotTasks]:
    """Active snapshots' scores by task, best first. An entrant sees its own."""
    require_own(token, league)
    with storage.database.read() as session:
        row = leagues.find(session, league)
        return window.of_list(
            task_results.by_snapshot(
                session, row, mode or row.settings.rating.mode, player=token.player
            )
        )
