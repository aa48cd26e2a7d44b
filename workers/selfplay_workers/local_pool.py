"""What stands in for Celery and Redis in `selfplay up`: queues, and a thread per runner."""

import logging
import queue
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from selfplay_league.core.device import CPU, Device
from selfplay_league.wire.fleet import is_for_play
from selfplay_workers.api import WorkerApi
from selfplay_workers.cache import Cache
from selfplay_workers.followers import FollowerSetup, following_invitations
from selfplay_workers.play_slot import play_slot
from selfplay_workers.presence import ALL_KINDS, describe_worker, present
from selfplay_workers.replica_room import replica_room
from selfplay_workers.runner import Runner
from selfplay_workers.slots import Slots, divide_work
from selfplay_workers.stop import Stop

_NAME = "local"
_GRACE_SECONDS = 5
_CACHE_BYTES = 256 * 2**20

log = logging.getLogger(__name__)


class _JobIds(queue.Queue[int | None]):
    """Jobs that wait for a thread. None ends the thread that takes it.

    A job has at most one place, or it would get two turns in every round from then on. The
    scheduler does repeat itself: an id that is taken but not yet claimed looks like a lost one.
    """

    def _put(self, item: int | None) -> None:
        if item is None or item not in self.queue:
            super()._put(item)


class LocalPool:
    """First come, first served. Training rejoins the queue after each part, so nothing starves."""

    def __init__(self) -> None:
        self._ids = _JobIds()
        self._beside: dict[str, _JobIds] = {}  # by name, the queues of any CPU slots beside a GPU
        self._moves = _JobIds()  # the jobs of exhibitions

    def publish(self, job: int, queue: str) -> None:
        self._queue_of(queue).put(job)

    def depth(self, queue: str) -> int:
        return self._queue_of(queue).qsize()

    def _queue_of(self, queue: str) -> _JobIds:
        return self._moves if is_for_play(queue) else self._beside.get(queue, self._ids)

    def _take_move(self) -> int | None:
        with suppress(queue.Empty):
            return self._moves.get(timeout=1)
        return None

    @contextmanager
    def running(
        self,
        api: WorkerApi,
        devices: list[Device],
        cache: Path,
        plugins: Mapping[str, str],
        cores: int | None = None,
        cpu_jobs: int | None = None,
    ) -> Iterator[None]:
        stop = Stop(_GRACE_SECONDS)
        threads: list[tuple[threading.Thread, _JobIds]] = []

        def new_runner(name: str, device: Device) -> Runner:
            return Runner(api, name, device, Cache(cache, _CACHE_BYTES), stop, plugins)

        def work(name: str, device: Device, ids: _JobIds) -> None:
            with closing(new_runner(name, device)) as runner:
                while (id := ids.get()) is not None:
                    try:
                        runner.run_job(id)
                    except Exception:
                        log.exception("job %d could not be run", id)

        room = replica_room(devices, cores)
        with ExitStack() as stack:
            for slots in divide_work(Slots(_NAME, devices, ALL_KINDS), cpu_jobs):
                report = describe_worker(slots.devices, slots.kinds, plugins, [cache])
                if slots.trains:
                    ids = self._ids
                    report = room.added_to(report)
                else:
                    ids = _JobIds()
                    self._beside = dict.fromkeys(report.queues, ids)
                stack.enter_context(present(api, slots.name, report, cache, log.error))
                for device in slots.devices:
                    arguments = (slots.name, device, ids)
                    thread = threading.Thread(target=work, args=arguments, daemon=True)
                    threads.append((thread, ids))
            followers = FollowerSetup(_NAME, room, plugins, cache, _CACHE_BYTES, stop)
            stack.enter_context(following_invitations(api, followers))
            stack.enter_context(play_slot(self._take_move, partial(new_runner, _NAME, CPU), stop))

            for thread, _ in threads:
                thread.start()
            try:
                yield
            finally:
                stop.ask()
                self._moves.put(None)
                for _, ids in threads:
                    ids.put(None)
                for thread, _ in threads:
                    thread.join(timeout=stop.seconds_left)
