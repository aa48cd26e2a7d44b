"""A process for work that would hold the interpreter's lock, and so every request, for long."""

import gc
import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from functools import cache
from typing import Self, TypeVar, TypeVarTuple

from selfplay_api.store.database import Database
from selfplay_league.core.processes import kill_process, leave_ending_to_parent

Arguments = TypeVarTuple("Arguments")
T = TypeVar("T")


class ProcessPool:
    """It starts with its first call, and dies with the thread that made that call."""

    def __init__(self, database: Database) -> None:
        self._url = database.engine.url.render_as_string(hide_password=False)
        self._pool: ProcessPoolExecutor | None = None

    def submit(
        self, function: Callable[[Database, *Arguments], T], *arguments: *Arguments
    ) -> Future[T]:
        """Calls run one at a time. Those that were waiting when it died raise `BrokenExecutor`."""
        if self._pool is None:
            self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start)
        try:
            return self._pool.submit(_call, self._url, function, arguments)
        except BrokenExecutor:
            self._pool = None
            return self.submit(function, *arguments)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """What it was doing is lost, and has changed nothing."""
        if self._pool:
            for process in list(self._pool._processes.values()):
                kill_process(process)
            self._pool.shutdown()


def _start() -> None:
    leave_ending_to_parent()
    os.nice(5)  # on a machine of few cores, requests go first
    gc.set_threshold(20_000)  # the work makes many objects, and few of them form cycles


_database = cache(Database)


def _call(url: str, function: Callable[..., T], arguments: tuple[object, ...]) -> T:
    return function(_database(url), *arguments)
