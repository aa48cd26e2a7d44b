"""What stands in for Celery and Redis in `selfplay up`: one queue, and a thread per runner."""

import logging
import queue
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from selfplay_league.core.device import Device
from selfplay_workers.api import WorkerApi
from selfplay_workers.cache import Cache
from selfplay_workers.followers import FollowerSetup, following_invitations
from selfplay_workers.presence import describe_worker, present
from selfplay_workers.replica_room import replica_room
from selfplay_workers.runner import Runner
from selfplay_workers.stop import Stop

_NAME = "local"
_GRACE_SECONDS = 5
_CACHE_BYTES = 256 * 2**20

log = logging.getLogger(__name__)


class LocalPool:
    """First come, first served. Training rejoins the queue after each part, so nothing starves."""

    def __init__(self) -> None:
        self._ids: queue.SimpleQueue[int | None] = queue.SimpleQueue()

    def publish(self, job: int, queue: str) -> None:
        self._ids.put(job)

    def depth(self, queue: str) -> int:
        return self._ids.qsize()

    @contextmanager
    def running(
        self,
        api: WorkerApi,
        devices: list[Device],
        cache: Path,
        plugins: Mapping[str, str],
        cores: int | None = None,
    ) -> Iterator[None]:
        stop = Stop(_GRACE_SECONDS)

        def work(device: Device) -> None:
            with closing(
                Runner(api, _NAME, device, Cache(cache, _CACHE_BYTES), stop, plugins)
            ) as runner:
                while (id := self._ids.get()) is not None:
                    try:
                        runner.run_job(id)
                    except Exception:
                        log.exception("job %d could not be run", id)

        threads = [threading.Thread(target=work, args=[device], daemon=True) for device in devices]
        report = describe_worker(devices, plugins=plugins, private=[cache])
        room = replica_room(devices, cores)
        followers = FollowerSetup(_NAME, room, plugins, cache, _CACHE_BYTES, stop)
        with (
            present(api, _NAME, room.added_to(report), cache, log.error),
            following_invitations(api, followers),
        ):
            for thread in threads:
                thread.start()
            try:
                yield
            finally:
                stop.ask()
                for _ in threads:
                    self._ids.put(None)
                for thread in threads:
                    thread.join(timeout=max(0, (1 - stop.spent) * stop.grace))
