"""Telling the API that a worker is there, and what it can run."""

import logging
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import get_args

from selfplay_league.core import libraries
from selfplay_league.core.device import Device
from selfplay_league.core.errors import SelfplayError, Throttled, Unavailable
from selfplay_league.policies.confined.selftest import why_unconfined
from selfplay_league.wire.fleet import GENERATION, WorkerReport, queue_name
from selfplay_league.wire.jobs import WorkKind
from selfplay_workers.api import WorkerApi

ALL_KINDS: tuple[WorkKind, ...] = get_args(WorkKind)

log = logging.getLogger(__name__)


def describe_worker(
    devices: Sequence[Device],
    kinds: Collection[WorkKind] = ALL_KINDS,
    plugins: Collection[str] = (),
    private: Collection[Path] = (),
) -> WorkerReport:
    """It tests its confinement, which must keep submitted source out of the `private` folders."""
    games = libraries.installed()
    del games["plugin"]
    if unconfined := why_unconfined(private):
        log.info("leagues that allow source will get no jobs done here: %s", unconfined)
    has_gpu = all(device.name != "cpu" for device in devices)
    return WorkerReport(
        version=version("selfplay-league"),
        devices=[f"{device.name} bf16" if device.bf16 else device.name for device in devices],
        games=games,
        plugins=list(plugins),
        queues=_queues(kinds, games, plugins, has_gpu, confines=not unconfined),
        unconfined=unconfined and unconfined[:1000],
    )


def _queues(
    kinds: Collection[WorkKind],
    games: Collection[str],
    plugins: Collection[str],
    has_gpu: bool,
    confines: bool,
) -> list[str]:
    """One for each combination of needs that the worker can meet."""
    sources = list(product(games, [None, *plugins]))
    sources += [("plugin", plugin) for plugin in plugins]
    generations = range(1, GENERATION + 1)
    queues = []
    for kind, (library, plugin) in product(kinds, sources):
        needs_gpu = (False, True) if has_gpu and kind == "train" else (False,)
        needs_confinement = (False, True) if confines and kind != "describe" else (False,)
        for gpu, confined, generation in product(needs_gpu, needs_confinement, generations):
            queues.append(queue_name(kind, library, plugin, gpu, confined, generation))
    return queues


@contextmanager
def present(
    api: WorkerApi,
    name: str,
    report: WorkerReport,
    cache: Path,
    refused: Callable[[SelfplayError], None],
    check: Callable[[], None] = lambda: None,
) -> Iterator[None]:
    """Report until the block ends. A refused token raises at first, and later calls `refused`.

    While `check` raises `Unavailable`, no job could reach the worker, so it does not report.
    """
    leaving = threading.Event()

    def once() -> float:
        try:
            check()
            pause = api.report(name, report).live_seconds / 3
        except (Unavailable, Throttled) as error:
            log.warning("cannot report: %s", error)
            return 1
        with suppress(OSError):
            (cache / "reported").touch()  # for a container's health check
        return pause

    def keep_on(pause: float) -> None:
        try:
            while not leaving.wait(pause):
                pause = once()
        except SelfplayError as error:
            refused(error)

    thread = threading.Thread(target=keep_on, args=[once()], name="presence", daemon=True)
    thread.start()
    try:
        yield
    finally:
        leaving.set()
        thread.join(timeout=1)
        with suppress(SelfplayError):
            api.leave(name)
