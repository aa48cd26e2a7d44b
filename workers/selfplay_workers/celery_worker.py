"""`selfplay worker`: Celery's prefork pool, with a runner in each of its processes."""

import os
import signal
import warnings
from collections.abc import Callable, Collection, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from celery.exceptions import CPendingDeprecationWarning, SecurityWarning
from celery.worker import state

from selfplay_league.core.device import CPU, Device
from selfplay_league.core.errors import BadInput, SelfplayError
from selfplay_league.wire.fleet import WorkerReport, is_for_play, own_queue
from selfplay_league.wire.jobs import WorkKind
from selfplay_workers.api import WorkerApi
from selfplay_workers.cache import Cache
from selfplay_workers.celery_app import CeleryBroker, check_broker, create_celery
from selfplay_workers.followers import FollowerSetup, following_invitations
from selfplay_workers.play_slot import play_slot
from selfplay_workers.plugins import plugin_versions
from selfplay_workers.pool_process import PoolSetup
from selfplay_workers.presence import describe_worker, present
from selfplay_workers.replica_room import ReplicaRoom, replica_room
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
    configure_logs: Callable[[], None]
    unusable_devices: list[str]
    cores: int | None
    replica_interface: str | None


def run_worker(config: WorkerConfig) -> None:
    """Take jobs until SIGTERM or Ctrl-C, then have them save and hand back."""
    check_broker(config.broker_url)
    room = replica_room(config.devices, config.cores, config.replica_interface)
    report = _report(config, room)
    try:
        Cache(config.cache_dir, config.cache_bytes).close()
    except OSError as error:
        raise BadInput(f"cannot use {config.cache_dir} as a cache: {error.strerror}") from None

    plays = "play" in config.kinds
    caches = len(config.devices) + int(room.has_followers) + int(plays)
    cache_bytes = config.cache_bytes // caches
    stop = Stop(config.grace_seconds)
    pool = PoolSetup(
        name=config.name,
        url=config.url,
        token=config.token,
        devices=config.devices,
        plugins=config.plugins,
        cache_dir=config.cache_dir,
        cache_bytes=cache_bytes,
        stop=stop,
        configure_logs=config.configure_logs,
        interface=room.interface,
    )
    followers = FollowerSetup(
        config.name, room, config.plugins, config.cache_dir, cache_bytes, stop
    )

    broker = CeleryBroker(config.broker_url)
    play_queues = [own_queue(config.name, for_play=True), *filter(is_for_play, report.queues)]
    pool_queues = [queue for queue in report.queues if not is_for_play(queue)]
    refusals: list[SelfplayError] = []

    def new_runner() -> Runner:
        cache = Cache(config.cache_dir, cache_bytes)
        return Runner(api, config.name, CPU, cache, stop, config.plugins)

    def refused(error: SelfplayError) -> None:
        refusals.append(error)
        os.kill(os.getpid(), signal.SIGTERM)

    with (
        WorkerApi(config.url, config.token) as api,
        present(api, config.name, report, config.cache_dir, refused, broker.ping),
        following_invitations(api, followers),
        play_slot(partial(broker.take, play_queues), new_runner, stop) if plays else nullcontext(),
    ):
        _run_pool(config.broker_url, pool, [*pool_queues, own_queue(config.name)])
    if refusals:
        raise refusals[0]


def _report(config: WorkerConfig, room: ReplicaRoom) -> WorkerReport:
    report = describe_worker(config.devices, config.kinds, config.plugins, [config.cache_dir])
    additions = {
        "plugin_versions": plugin_versions(config.plugins),
        "unusable_devices": config.unusable_devices,
        "has_own_queue": True,
    }
    return room.added_to(report).model_copy(update=additions)


def _run_pool(broker_url: str, setup: PoolSetup, queues: list[str]) -> None:
    app = create_celery(broker_url)
    app.conf.imports = [PoolSetup.__module__]
    app.conf.selfplay_pool = setup

    def shut_down(*_: object) -> None:
        setup.stop.ask()
        state.should_stop = 0  # an exit status, which has Celery wait for its tasks

    class CeleryWorker(app.Worker):  # type: ignore[misc, name-defined]
        def install_platform_tweaks(self, worker: object) -> None:
            # Celery's own handlers print, and kill the jobs at a second Ctrl-C.
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, shut_down)

    warnings.simplefilter("ignore", SecurityWarning)  # about pickles as root; we take only JSON
    warnings.simplefilter("ignore", CPendingDeprecationWarning)  # about late acknowledgements
    CeleryWorker(
        hostname=setup.name,
        queues=queues,
        pool="prefork",
        concurrency=len(setup.devices),
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()
