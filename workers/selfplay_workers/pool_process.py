"""What runs in each process of Celery's pool.

A process that is spawned, as on macOS, inherits nothing. It imports this module, and gets its
`PoolSetup` with Celery's pickled configuration.
"""

import signal
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import billiard
from celery import current_app, shared_task, signals

from selfplay_league.core.device import Device
from selfplay_workers.api import WorkerApi
from selfplay_workers.cache import Cache
from selfplay_workers.celery_app import TASK
from selfplay_workers.replica_room import Interface
from selfplay_workers.runner import Runner
from selfplay_workers.stop import Stop


@dataclass(frozen=True)
class PoolSetup:
    name: str
    url: str | None
    token: str | None
    devices: list[Device]
    plugins: Mapping[str, str]
    cache_dir: Path
    cache_bytes: int  # for each process
    stop: Stop
    configure_logs: Callable[[], None]
    interface: Interface


def _setup() -> PoolSetup:
    setup: PoolSetup = current_app.conf.selfplay_pool
    return setup


@cache
def _runner() -> Runner:
    setup = _setup()
    # A process that replaces a dead one takes over its index, and so its GPU.
    device = setup.devices[billiard.current_process().index]
    api = WorkerApi(setup.url, setup.token)
    files = Cache(setup.cache_dir, setup.cache_bytes)
    return Runner(api, setup.name, device, files, setup.stop, setup.plugins, setup.interface)


def _start(**_: object) -> None:
    _setup().configure_logs()
    _runner()


def _run_job(id: int) -> None:
    # A node that is shutting down signals every process, and the job should still save.
    usual = signal.signal(signal.SIGTERM, lambda *_: _setup().stop.ask())
    try:
        _runner().run_job(id)
    finally:
        signal.signal(signal.SIGTERM, usual)


shared_task(name=TASK)(_run_job)
signals.worker_process_init.connect(_start)
signals.setup_logging.connect(lambda **_: None, weak=False)  # keep ours
