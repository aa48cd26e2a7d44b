"""Reads that grow with their league: a large league's are made in another process, and shared.

A route has let its caller in before it comes here, so the cache never decides who may read.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Hashable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar, TypeVarTuple

from fastapi import Request, Response
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from selfplay_api.http import turns
from selfplay_api.http.access import require_watcher
from selfplay_api.http.answer_cache import AnswerCache
from selfplay_api.http.prefix import linking_under
from selfplay_api.http.turns import Lane
from selfplay_api.services.leagues import extent, leagues
from selfplay_api.services.leagues.extent import Version
from selfplay_api.services.operations.process_pool import ProcessPool
from selfplay_api.services.rating import exports
from selfplay_api.services.rating.exports import Export, Piece
from selfplay_api.store.database import Database
from selfplay_api.store.tables import LeagueRow
from selfplay_league.core.errors import Unavailable
from selfplay_league.results.writing import write_matches

Arguments = TypeVarTuple("Arguments")
T = TypeVar("T")

_ANSWER_BYTES = 32 * 2**20
_EXPORT_BYTES = 64 * 2**20
# A page also shows what no version counts, such as which matches have replays.
_KEPT_SECONDS = 10
# All that an answer may depend on, besides the token and the database.
_ADDRESS = ("path", "root_path", "query_string")


class _Answer(NamedTuple):
    body: bytes
    status: int
    headers: Mapping[str, str]
    version: Version
    began: float


class HeavyReads:
    def __init__(self, database: Database) -> None:
        self._database = database
        # Two, or each of an export's many pieces would wait for a page.
        self.answer_process = ProcessPool(database)
        self.export_process = ProcessPool(database)
        self._answers = AnswerCache[_Answer](_ANSWER_BYTES)
        self._pieces = AnswerCache[Piece](_EXPORT_BYTES)
        # A process serves these in rotation, so a crowd in one holds the others up by one read.
        self._queues = defaultdict[Hashable, Lane](lambda: Lane(1))

    @contextmanager
    def running(self) -> Iterator[None]:
        with self.answer_process, self.export_process:
            yield

    async def answer(
        self,
        request: Request,
        league: LeagueRow,
        read: Callable[[Session, Request, LeagueRow, *Arguments], Response],
        *arguments: *Arguments,
    ) -> Response:
        """What `read` gives. It is a module's function, and the address settles its arguments.

        Only a caller with no token, who has therefore written nothing, is given an answer that was
        begun before it asked.
        """
        asked = time.monotonic()
        token = request.state.token
        address = {name: request.scope[name] for name in _ADDRESS}
        state = {"token": token, "has_bad_cookie": request.state.has_bad_cookie}
        scope = {**address, "type": "http", "headers": [], "state": state}
        is_large, version = await run_in_threadpool(self._look_at, league)
        if not is_large:
            made = await run_in_threadpool(_make, self._database, league.id, scope, read, arguments)
            return Response(made.body, made.status, made.headers)
        await turns.end_turn(request)
        key = (league.id, token and token.id, request.state.has_bad_cookie, *address.values())

        def kept() -> _Answer | None:
            found = self._answers.get(key)
            if found is None or found.began > asked:
                return found
            unchanged = found.version == version and asked - found.began < _KEPT_SECONDS
            return found if unchanged and token is None else None

        if not (answer := kept()):
            async with self._queues[read, token is None].turn():
                if not (answer := kept()):
                    if await request.is_disconnected():
                        raise ClientDisconnect
                    making = self.answer_process.submit(_make, league.id, scope, read, arguments)
                    answer = await _result(making)
                    self._answers.put(key, answer)
        return Response(answer.body, answer.status, answer.headers)

    async def export(self, export: Export, end: int, is_large: bool) -> AsyncIterator[bytes]:
        """The file as far as the match `end`. Once it has begun it is never refused.

        A slow reader holds one piece, and no turn, thread or transaction.
        """
        after = 0
        while True:
            piece = await self._piece(export, after, end, is_large)
            yield piece.body
            if not piece.is_full:
                break
            after = piece.last
        yield b"".join(write_matches([], export.format, opens=False))

    async def _piece(self, export: Export, after: int, end: int, is_large: bool) -> Piece:
        def kept() -> Piece | None:
            found = self._pieces.get((export, after))
            return found if found and found.suits(end) else None

        if not (piece := kept()):
            async with self._queues[exports.piece, is_large].turn(may_refuse=False):
                if not (piece := kept()):
                    piece = await self._write_piece(export, after, end, is_large)
                    self._pieces.put((export, after), piece)
        return piece

    async def _write_piece(self, export: Export, after: int, end: int, is_large: bool) -> Piece:
        if is_large:
            return await _result(self.export_process.submit(exports.piece, export, after, end))
        return await run_in_threadpool(exports.piece, self._database, export, after, end)

    def _look_at(self, league: LeagueRow) -> tuple[bool, Version]:
        with self._database.read() as session:
            return extent.is_slow_to_read(session, league), extent.version(session, league)


async def _result(future: Future[T]) -> T:
    try:
        return await asyncio.wrap_future(future)
    except BrokenExecutor:
        raise Unavailable(
            "a process that reads large leagues was killed, perhaps for want of memory; ask again"
        ) from None


def _make(
    database: Database,
    league_id: int,
    scope: dict[str, Any],
    read: Callable[..., Response],
    arguments: tuple[object, ...],
) -> _Answer:
    began = time.monotonic()  # all of a machine's processes have the same clock
    request = Request(scope)
    with linking_under(scope["root_path"]), database.read() as session:
        # While the request waited, its league may have been deleted or made private.
        league = leagues.get(session, league_id)
        require_watcher(request.state.token, league)
        response = read(session, request, league, *arguments)
        version = extent.version(session, league)
    headers = dict(response.headers)
    return _Answer(bytes(response.body), response.status_code, headers, version, began)


def heavy_reads(request: Request) -> HeavyReads:
    reads: HeavyReads = request.app.state.heavy_reads
    return reads
