"""Checkpoints in and out, and the snapshots that they become."""

import time
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request
from fastapi.responses import StreamingResponse
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from selfplay_api.http.access import ADMIN, READER, Entrant, ReaderOrEntrant, Uploader, require_own
from selfplay_api.http.bodies import FILE_BODY, JsonRoute, declared_sizes, received_file
from selfplay_api.http.freshness import Patience, read_fitted
from selfplay_api.http.parameters import Paged, Role, RowId, StorageOf
from selfplay_api.routes.files import file_response
from selfplay_api.services.competition import uploads
from selfplay_api.services.jobs import provenance
from selfplay_api.services.leagues import leagues, snapshots, variants
from selfplay_api.store.blobs import store_errors
from selfplay_api.store.tables import LeagueRow, TokenRow
from selfplay_league.checkpoints.uploads.options import UploadOptions
from selfplay_league.core.errors import Forbidden, NotFound
from selfplay_league.core.names import BEST
from selfplay_league.core.records import Name
from selfplay_league.wire.leagues import Page, Snapshot, VariantRequest
from selfplay_league.wire.provenance import Provenance

router = APIRouter(prefix="/v1", tags=["snapshots"], route_class=JsonRoute)

_Name = Annotated[str, Path(max_length=100)]


class _Query(UploadOptions):
    role: Name | None = None
    """May be left out in a game with one role."""
    again: bool = False
    """Go back to a file: if its snapshot is retired or no longer the newest, make a new one."""
    candidate: bool = False
    """Only for the gate: it is checked, and stays off the leaderboard. A gate token's always is."""


# `:path` lets a name with a slash reach the check that explains it.
@router.post(
    "/leagues/{league:path}/players/{player:path}/checkpoints",
    status_code=202,
    openapi_extra=FILE_BODY,
)
async def post_checkpoint(
    league: str,
    player: str,
    token: Uploader,
    request: Request,
    storage: StorageOf,
    query: Annotated[_Query, Query()],
) -> Snapshot:
    """Upload a checkpoint. A worker checks it, and it is then rated or rejected."""
    require_own(token, league, player)
    if query.candidate and token.scope == "submit":
        raise Forbidden("a candidate needs a token of scope admin or gate, not submit")
    is_candidate = query.candidate or token.scope == "gate"
    sender = uploads.Sender(league, player, query.role, token, query.again, is_candidate)
    options = UploadOptions(**query.model_dump(exclude={"role", "again", "candidate"}))
    with request.app.state.uploads_in_flight.one_more(token):
        began = time.monotonic()
        await run_in_threadpool(uploads.check_headers, storage, sender, declared_sizes(request))
        sender = sender._replace(kept_waiting=time.monotonic() - began)
        with store_errors(), storage.blobs.spool.draft() as norm:
            async with received_file(request, storage, beside={"normaliser": norm}) as file:
                return await run_in_threadpool(uploads.accept, storage, sender, options, file, norm)


@router.get("/leagues/{league}/snapshots")
def list_snapshots(
    league: str, token: ReaderOrEntrant, window: Paged, storage: StorageOf
) -> Page[Snapshot]:
    """Snapshots in every state, oldest first. An entrant sees its own."""
    require_own(token, league)
    with storage.database.read() as session:
        return snapshots.page(session, leagues.find(session, league), token.player, window)


@router.get("/leagues/{league}/snapshots/{name}")
async def read_named_snapshot(
    request: Request, league: str, name: _Name, token: ReaderOrEntrant, role: Role = None
) -> Snapshot:
    """A snapshot by a name like `main@12`, by its player for the newest, or as `best`."""
    return await _named(request, league, role, name, token)


@router.get("/leagues/{league}/snapshots/{name}/checkpoint", response_class=StreamingResponse)
async def download_named_checkpoint(
    request: Request,
    league: str,
    name: _Name,
    token: Entrant,
    storage: StorageOf,
    role: Role = None,
) -> StreamingResponse:
    """That snapshot's checkpoint. An entrant gets only its own."""
    snapshot = await _named(request, league, role, name, token)
    return await run_in_threadpool(download_checkpoint, snapshot.id, token, storage)


async def _named(
    request: Request, league_name: str, role: str | None, name: str, token: TokenRow
) -> Snapshot:
    """`best` waits for a fit of all matches so far."""
    require_own(token, league_name)

    def find_league() -> LeagueRow:
        with request.app.state.storage.database.read() as session:
            return leagues.find(session, league_name)

    def read(session: Session, role: str) -> Snapshot:
        try:
            return snapshots.view(snapshots.named(session, league, role, name))
        except NotFound:
            if token.player:  # the usual advice would name other entrants' snapshots
                raise NotFound(f"{name!r} names no snapshot of {token.player}") from None
            raise

    league = await run_in_threadpool(find_league)
    patience: Patience = "long" if name == BEST else "short"
    snapshot = await read_fitted(request, league, role, "fitted", read, patience)
    require_own(token, league_name, snapshot.player)
    return snapshot


@router.get("/snapshots/{id}")
def read_snapshot(id: RowId, token: ReaderOrEntrant, storage: StorageOf) -> Snapshot:
    """A snapshot, with the reason if it was rejected."""
    with storage.database.read() as session:
        snapshot = snapshots.view(snapshots.find(session, id))
    require_own(token, snapshot.league, snapshot.player)
    return snapshot


@router.get("/snapshots/{id}/checkpoint", response_class=StreamingResponse)
def download_checkpoint(id: RowId, token: Entrant, storage: StorageOf) -> StreamingResponse:
    """The bytes whose SHA-256 is the snapshot's `digest`. An entrant gets only its own."""
    with storage.database.read() as session:
        snapshot = snapshots.find(session, id)
        require_own(token, snapshot.league.name, snapshot.player.name)
        digest = snapshots.checkpoint_digest(snapshot)
    return file_response(storage, digest, f"{snapshot.name}.safetensors")


@router.get("/snapshots/{id}/provenance", dependencies=[READER])
def read_provenance(id: RowId, storage: StorageOf) -> Provenance:
    """The seeds, settings, replicas and versions that its weights were trained under."""
    with storage.database.read() as session:
        return provenance.of_snapshot(session, snapshots.find(session, id))


@router.post("/snapshots/{id}/variants", status_code=202, dependencies=[ADMIN])
def enter_variant(id: RowId, request: VariantRequest, storage: StorageOf) -> Snapshot:
    """Enter a snapshot's weights again, to play in another way and be rated beside it."""
    with storage.database.write() as session:
        return snapshots.view(variants.enter(session, snapshots.lock(session, id), request))


@router.post("/snapshots/{id}/retire", dependencies=[ADMIN])
def retire_snapshot(id: RowId, storage: StorageOf) -> Snapshot:
    """Take a snapshot out of the menagerie and off the leaderboard. Its matches stay."""
    with storage.database.write() as session:
        snapshot = snapshots.lock(session, id)
        snapshots.retire(session, snapshot, "retired by hand")
        return snapshots.view(snapshot)
