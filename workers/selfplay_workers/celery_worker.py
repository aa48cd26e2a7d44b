"""`selfplay worker`: Celery's prefork pool, with a runner in each of its processes."""

import os
import signal
import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import billiard
from celery import signals
from celery.exceptions import CPendingDeprecationWarning, SecurityWarning
from celery.worker import state

from selfplay_league.core.device import Device
from selfplay_league.core.errors import BadInput, SelfplayError
from selfplay_league.wire.jobs import WorkKind
from selfplay_workers.api import WorkerApi
from selfplay_workers.cache import Cache
from selfplay_workers.celery_app import TASK, CeleryBroker, check_broker, create_celery
from selfplay_workers.presence import describe_worker, present
from selfplay_workers.runner import Runner
from selfplay_workers.stop import Stop


@dataclass(frozen=True)
class WorkerConfig:
    name: str
    url: str | None
    token: str | None
    broker_url: str
    devices: list[Device]
    kinds: Collection[WorkKind]
    plugins: Mapping[str, str]
    cache_dir: Path
    cache_bytes: int
    grace_seconds: float


def run_worker(config: WorkerConfig) -> None:
    """Take jobs until SIGTERM or Ctrl-C, then have them save and hand back."""
    check_broker(config.broker_url)
    app = create_celery(config.broker_url)
    stop = Stop(config.grace_seconds)
    report = describe_worker(config.devices, config.kinds, config.plugins, [config.cache_dir])
    try:
        Cache(config.cache_dir, config.cache_bytes).close()
    except OSError as error:
        raise BadInput(f"cannot use {config.cache_dir} as a cache: {error.strerror}") from None
    refusals: list[SelfplayError] = []
    runner: Runner | None = None

    def start_runner(**_: object) -> None:
        nonlocal runner
        # A process that replaces a dead one takes over its index, and so its GPU.
        device = config.devices[billiard.current_process().index]
        cache = Cache(config.cache_dir, config.cache_bytes // len(config.devices))
        runner = Runner(
            WorkerApi(config.url, config.token), config.name, device, cache, stop, config.plugins
        )

    def run_job(id: int) -> None:
        assert runner is not None
        # A node that is shutting down signals every process, and the job should still save.
        usual = signal.signal(signal.SIGTERM, lambda *_: stop.ask())
        try:
            runner.run_job(id)
        finally:
            signal.signal(signal.SIGTERM, usual)

    def refused(error: SelfplayError) -> None:
        refusals.append(error)
        os.kill(os.getpid(), signal.SIGTERM)

    def shut_down(*_: object) -> None:
        stop.ask()
        state.should_stop = 0  # an exit status, which has Celery wait for its tasks

    class CeleryWorker(app.Worker):  # type: ignore[misc, name-defined]
        def install_platform_tweaks(self, worker: object) -> None:
            # Celery's own handlers print, and kill the jobs at a second Ctrl-C.
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, shut_down)

    app.task(name=TASK)(run_job)
    signals.worker_process_init.connect(start_runner, weak=False)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # keep ours
    warnings.simplefilter("ignore", SecurityWarning)  # about pickles as root; we take only JSON
    warnings.simplefilter("ignore", CPendingDeprecationWarning)  # about late acknowledgements

    with (
        WorkerApi(config.url, config.token) as api,
        present(
            api,
            config.name,
            report,
            config.cache_dir,
            refused,
            CeleryBroker(config.broker_url).ping,
        ),
    ):
        CeleryWorker(
            hostname=config.name,
            queues=report.queues,
            pool="prefork",
            concurrency=len(config.devices),
            quiet=True,
            redirect_stdouts=False,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()
    if refusals:
        raise refusals[0]
