"""The loop that keeps fitted ratings up with the matches, so that no request has to."""

import logging
import multiprocessing
import signal
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache, lru_cache

from sqlalchemy import func, select

from selfplay_api.services.refitting import Ledger, refit_role
from selfplay_api.store.database import Database
from selfplay_api.store.storage import Storage
from selfplay_api.store.tables import FitRow, RatingRow, SnapshotRow
from selfplay_league.errors import Unavailable
from selfplay_league.processes import die_with_parent

_POLL_SECONDS = 0.25
# From this many rated seats on, a league's fits would hold the interpreter's lock for long
# enough to slow requests down, and go to a process of their own.
_LARGE = 50_000
_LEDGERS = 16
# After work that took a second, so many pass before the same is done again.
_FIT_REST, _ANALYSIS_REST = 2, 5

Key = tuple[int, str]  # a league's id, and a role

log = logging.getLogger(__name__)


class Refitter:
    def __init__(self, storage: Storage, on_duty: Callable[[], bool] = lambda: True) -> None:
        self._database, self._on_duty = storage.database, on_duty
        self._ledger = lru_cache(_LEDGERS)(Ledger)
        self._fit_at: dict[Key, float] = defaultdict(float)
        self._analyse_at: dict[Key, float] = defaultdict(float)
        self._process: ProcessPoolExecutor | None = None
        self._stopping = threading.Event()

    def tick(self) -> None:
        behind = select(FitRow.league_id, FitRow.role, FitRow.fitted < FitRow.changes)
        with self._database.read() as session:
            rows = session.execute(behind.where(FitRow.analysed < FitRow.changes)).all()
        for league_id, role, unfitted in rows:
            key, started = (league_id, role), time.monotonic()
            analysing = started >= self._analyse_at[key]
            if started < self._fit_at[key] or not (unfitted or analysing):
                continue
            try:
                self._refit(key, analysing)
            except Unavailable:
                raise
            except Exception:
                if not self._stopping.is_set():  # one league must not keep the others waiting
                    log.exception("a refit failed", extra={"league": league_id, "role": role})
                self._fit_at[key] = time.monotonic() + 10
                continue
            ended = time.monotonic()
            spent = min(max(0, ended - started - 0.5), 10)
            self._fit_at[key] = ended + _FIT_REST * spent * (not analysing)
            if analysing:
                self._analyse_at[key] = ended + _ANALYSIS_REST * spent

    def _refit(self, key: Key, analysing: bool) -> None:
        size = select(func.sum(RatingRow.matches)).join(SnapshotRow).filter_by(league_id=key[0])
        with self._database.read() as session:
            large = (session.scalar(size) or 0) >= _LARGE
        if not large:
            return refit_role(self._database, self._ledger(*key), analysing)
        if self._process is None:
            self._process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start)
        url = self._database.engine.url.render_as_string(hide_password=False)
        try:
            return self._process.submit(_refit_apart, url, key, analysing).result()
        except BrokenExecutor:
            self._process = None
            raise

    @contextmanager
    def running(self) -> Iterator[None]:
        thread = threading.Thread(target=self._run, name="refitter", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stopping.set()
            self._database.fits_outdated.set()
            if process := self._process:
                for child in list(process._processes.values()):
                    child.kill()
                process.shutdown()
            thread.join(timeout=1)

    def _run(self) -> None:
        while not self._stopping.is_set():
            self._database.fits_outdated.clear()
            try:
                if self._on_duty():
                    self.tick()
            except Unavailable as error:
                log.warning("the refitter will try again: %s", error)
                self._stopping.wait(1)
            self._stopping.wait(0.02)  # results come in bursts
            self._database.fits_outdated.wait(_POLL_SECONDS)


def _start() -> None:
    die_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)


_database, _ledger = cache(Database), lru_cache(_LEDGERS)(Ledger)


def _refit_apart(url: str, key: Key, analysing: bool) -> None:
    refit_role(_database(url), _ledger(*key), analysing)
