"""A worker's slot for exhibitions, so that a person and training never wait for each other.

It is a runner like any other, in a thread. Its child is started by the first move, and ended when
nobody has moved for a while, so it costs nothing where nobody plays.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from selfplay_workers.runner import Runner
from selfplay_workers.stop import Stop

IDLE_SECONDS = 900

log = logging.getLogger(__name__)

Take = Callable[[], int | None]  # the next job's id, or None after a short wait


@contextmanager
def play_slot(take: Take, new_runner: Callable[[], Runner], stop: Stop) -> Iterator[None]:
    leaving = threading.Event()

    def serve() -> None:
        while not (leaving.is_set() or stop.asked):
            try:
                if (id := take()) is not None:
                    run_while_people_play(id)
            except Exception:  # the scheduler announces the job again
                log.exception("an exhibition's job could not be run")

    def run_while_people_play(first: int) -> None:
        with closing(new_runner()) as runner:
            runner.run_job(first)
            idle_at = time.monotonic() + IDLE_SECONDS
            while not (leaving.is_set() or stop.asked) and time.monotonic() < idle_at:
                if (id := take()) is not None:
                    runner.run_job(id)
                    idle_at = time.monotonic() + IDLE_SECONDS

    thread = threading.Thread(target=serve, name="exhibitions", daemon=True)
    thread.start()
    try:
        yield
    finally:
        leaving.set()
        thread.join(timeout=stop.grace)
