"""A competition's final, and what entrants and organisers decide about it."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from selfplay_api.http.access import ADMIN, Entrant, Watched, require_own
from selfplay_api.http.bodies import FILE_BODY, JsonRoute, received_file
from selfplay_api.http.heavy_reads import heavy_reads
from selfplay_api.http.parameters import Role, StorageOf
from selfplay_api.http.turns import heavy
from selfplay_api.routes.tasks import MOST_CURRICULUM_BYTES, sent_curriculum
from selfplay_api.services.competition import final_field, final_views, rulings, sealed_tasks
from selfplay_api.services.leagues import leagues
from selfplay_api.services.operations import files
from selfplay_api.store.tables import LeagueRow
from selfplay_league.checkpoints.folder import Draft
from selfplay_league.core.finals import FinalExport
from selfplay_league.core.records import Name
from selfplay_league.wire.finals import EntryChoice, Final, Ruling

router = APIRouter(prefix="/v1/leagues/{league}", tags=["finals"], route_class=JsonRoute)

Version = Annotated[int | None, Query(ge=1, lt=2**31, description="Unset: the newest.")]


@router.get("/final")
def read_final(
    request: Request,
    league: Watched,
    storage: StorageOf,
    role: Role = None,
    version: Version = None,
) -> Final:
    """The final's state and its table. While it is hidden, only admins get the table."""
    with storage.database.read() as session:
        row = leagues.get(session, league.id)
        role = leagues.role_name(session, row, role)
        return final_views.view(session, row, role, version, request.state.token)


@router.get("/final/export", response_model=FinalExport)
@heavy
async def export_final(
    request: Request, league: Watched, role: Role = None, version: Version = None
) -> Response:
    """A finished final's rules, digests, seeds, matches and table."""
    return await heavy_reads(request).answer(request, league, _export, role, version)


def _export(
    session: Session, request: Request, league: LeagueRow, role: str | None, version: int | None
) -> Response:
    role = leagues.role_name(session, league, role)
    export = final_views.export(session, league, role, version, request.state.token)
    return Response(export.model_dump_json(), media_type="application/json")


@router.put("/final/tasks", status_code=204, dependencies=[ADMIN], openapi_extra=FILE_BODY)
async def seal_tasks(league: str, request: Request, storage: StorageOf) -> None:
    """Give the final a curriculum of its own. Workers run its source, unconfined."""

    def seal(draft: Draft) -> None:
        curriculum = sent_curriculum(storage, league, draft)
        with storage.database.read() as session:
            sealed_tasks.check(session, leagues.find(session, league), curriculum)
        files.store(storage, draft)
        with storage.database.write() as session:
            sealed_tasks.seal(session, league, curriculum, draft.digest)

    async with received_file(request, storage, MOST_CURRICULUM_BYTES) as draft:
        await run_in_threadpool(seal, draft)


@router.put("/players/{player}/entry", status_code=204)
def choose_entry(
    league: str,
    player: Name,
    choice: EntryChoice,
    token: Entrant,
    storage: StorageOf,
    role: Role = None,
) -> None:
    """Choose which of the player's uploads plays in the final, until the deadline."""
    require_own(token, league, player)
    with storage.database.write() as session:
        final_field.choose(session, league, player, role, choice.snapshot)


@router.post("/players/{player}/disqualify", status_code=204, dependencies=[ADMIN])
def disqualify(league: str, player: Name, ruling: Ruling, storage: StorageOf) -> None:
    """Take an entrant out of the competition. A final that has started gets a new version."""
    with storage.database.write() as session:
        rulings.disqualify(session, league, player, ruling.reason)


@router.post("/players/{player}/reinstate", status_code=204, dependencies=[ADMIN])
def reinstate(league: str, player: Name, ruling: Ruling, storage: StorageOf) -> None:
    """Bring back an entrant that was disqualified, or withdrawn for its entry's faults."""
    with storage.database.write() as session:
        rulings.reinstate(session, league, player, ruling.reason)
