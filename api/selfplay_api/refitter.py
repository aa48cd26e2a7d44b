"""The loops that keep fitted ratings up with the matches, so that no request has to."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from functools import partial

from selfplay_api.loop import Loop
from selfplay_api.services.operations.process_pool import ProcessPool
from selfplay_api.services.rating import fits
from selfplay_api.services.rating.fits import Key, Stage
from selfplay_api.services.rating.ledger import Ledgers
from selfplay_api.services.rating.refitting import RefitSeconds, refit_role
from selfplay_api.store.database import Database
from selfplay_league.core.errors import NotFound, Unavailable

_POLL_SECONDS = 3  # changes wake a loop, so this is only for those that it did not hear of
_RETRY_SECONDS = 10  # doubled with each failure in a row
_MOST_RETRY_SECONDS = 300
_MOST_CAUSE = 200  # characters

log = logging.getLogger(__name__)


class Refitter:
    """Small leagues take turns in a thread, and large ones in a process of their own."""

    def __init__(self, database: Database, is_leader: Callable[[], bool]) -> None:
        self._pool = ProcessPool(database)
        self._small = _RefitLoop(
            database, is_leader, partial(refit_role, database, Ledgers()), large=False
        )
        self._large = _RefitLoop(database, is_leader, self._refit_large, large=True)

    def _refit_large(self, key: Key, analysing: bool) -> RefitSeconds:
        return self._pool.submit(_refit_in_pool, key, analysing).result()

    def hurry(self, key: Key, stage: Stage) -> None:
        """A request is waiting, so this role gets no rest."""
        self._small.hurry(key, stage)
        self._large.hurry(key, stage)

    @contextmanager
    def running(self) -> Iterator[None]:
        with self._pool, self._small.running(), self._large.running():
            yield


_LEDGERS_IN_POOL = Ledgers()


def _refit_in_pool(database: Database, key: Key, analysing: bool) -> RefitSeconds:
    return refit_role(database, _LEDGERS_IN_POOL, key, analysing)


class _RefitLoop(Loop):
    def __init__(
        self,
        database: Database,
        is_leader: Callable[[], bool],
        refit: Callable[[Key, bool], RefitSeconds],
        large: bool,
    ) -> None:
        super().__init__("refitter", database, fits.OUTDATED, _POLL_SECONDS)
        self._is_leader = is_leader
        self._refit = refit
        self._large = large
        self._rests_until: dict[tuple[Key, Stage], float] = defaultdict(float)
        self._retry_seconds: dict[Key, float] = {}
        self._awaited: set[tuple[Key, Stage]] = set()
        self.wake()  # the last run may have left fits behind

    def hurry(self, key: Key, stage: Stage) -> None:
        # A follower serves its own requests, but it would take long to read a large ledger.
        if self._is_leader() or not self._large:
            self._awaited.add((key, stage))
            self.wake()

    def _step(self) -> float:
        awaited = self._awaited.copy()
        is_leader = self._is_leader()
        self._awaited -= awaited
        due = defaultdict(set)
        next_look = time.monotonic() + _POLL_SECONDS
        if is_leader or awaited:
            with self._database.read() as session:
                behind = fits.behind(session, self._large)
            for key, stage in behind:
                rest_ends = self._rests_until[key, stage]
                if (key, stage) in awaited or (is_leader and rest_ends <= time.monotonic()):
                    due[key].add(stage)
                elif is_leader:
                    next_look = min(next_look, rest_ends)
        for key, stages in due.items():
            self._refit_and_rest(key, "analysed" in stages)
        return next_look - time.monotonic()

    def _refit_and_rest(self, key: Key, analysing: bool) -> None:
        with self._database.read() as session:
            changes = fits.state(session, key).changes
        try:
            fit_seconds, analysis_seconds = self._refit(key, analysing)
        except NotFound:  # its league was deleted meanwhile
            return
        except Exception as error:  # one league must not keep the others waiting
            if not self._stopping.is_set():
                self._fail(key, changes, error)
            return
        self._rests_until[key, "fitted"] = time.monotonic() + _rest(fit_seconds)
        if analysing:
            self._retry_seconds.pop(key, None)
            analysis_rest = 2 * _rest(fit_seconds + analysis_seconds)
            self._rests_until[key, "analysed"] = time.monotonic() + analysis_rest

    def _fail(self, key: Key, changes: int, error: Exception) -> None:
        where = {"league": key.league_id, "role": key.role}
        log.error("a refit failed", exc_info=error, extra=where)
        rest = self._retry_seconds.get(key, _RETRY_SECONDS)
        self._rests_until[key, "analysed"] = time.monotonic() + rest
        # A database that was away for a moment is no reason to wait longer the next time.
        if not isinstance(error, Unavailable):
            self._retry_seconds[key] = min(2 * rest, _MOST_RETRY_SECONDS)
        with self._database.read() as session:
            only_analysis = fits.state(session, key).fitted >= changes
        fit_rest = _RETRY_SECONDS if only_analysis else rest
        self._rests_until[key, "fitted"] = time.monotonic() + fit_rest
        with self._database.write() as session:
            fits.record_failure(session, key, changes, _cause(error))


def _cause(error: Exception) -> str:
    """Anyone may read this in a public league, so it says nothing of the database's address."""
    if isinstance(error, BrokenExecutor):
        return "its process was killed, which most often means that the server ran out of memory"
    if isinstance(error, MemoryError):
        return "the server ran out of memory"
    if isinstance(error, Unavailable):
        return "the database was not available"
    first_line = str(error).partition("\n")[0].rstrip(".")
    return f"{type(error).__name__}: {first_line}"[:_MOST_CAUSE]


def _rest(seconds: float) -> float:
    """Quick work takes 2% of a core, or else waits 3 s. Slow work takes a third."""
    return min(50 * seconds, max(3, 2 * seconds))
