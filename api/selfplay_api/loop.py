"""The thread in which each of the server's background loops runs."""

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from selfplay_api.store.database import Database
from selfplay_league.core.errors import Unavailable

_REST_AFTER_FAILURE_SECONDS = 1
_STOP_SECONDS = 2

log = logging.getLogger(__name__)


class Loop(ABC):
    """It takes a step whenever `topic` is woken, and else after each pause. No error ends it."""

    def __init__(self, name: str, database: Database, topic: str, pause_seconds: float) -> None:
        self._name = name
        self._database = database
        self._topic = topic
        self._pause_seconds = pause_seconds
        self._woken = threading.Event()
        self._stopping = threading.Event()

    @abstractmethod
    def _step(self) -> float | None:
        """Do what is due. It may return the seconds until its next step, in place of the pause."""

    def wake(self) -> None:
        self._woken.set()

    @contextmanager
    def running(self) -> Iterator[None]:
        thread = threading.Thread(target=self._run, name=self._name, daemon=True)
        with self._database.waiting_on(self._topic, self.wake):
            thread.start()
            try:
                yield
            finally:
                self._stopping.set()
                self.wake()
                thread.join(timeout=_STOP_SECONDS)

    def _run(self) -> None:
        seconds = None
        while not self._stopping.is_set():
            self._woken.wait(self._pause_seconds if seconds is None else seconds)
            self._woken.clear()
            if not self._stopping.is_set():
                seconds = self._try_step()

    def _try_step(self) -> float | None:
        try:
            return self._step()
        except Unavailable as error:
            log.warning("the %s will try again: %s", self._name, error)
        except Exception:
            log.exception("the %s will try again", self._name)
        self._stopping.wait(_REST_AFTER_FAILURE_SECONDS)
        return None
