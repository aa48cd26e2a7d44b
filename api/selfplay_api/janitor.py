"""The loop that deletes what is no longer wanted, a little at a time."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from selfplay_api.services.leagues import deletion, history
from selfplay_api.services.rating import staging
from selfplay_api.store.storage import Storage
from selfplay_league.core.errors import Unavailable

_PAUSE_SECONDS = 60

log = logging.getLogger(__name__)


class Janitor:
    """It has a thread of its own, since the scheduler must not wait for a large league to go."""

    def __init__(self, storage: Storage, is_leader: Callable[[], bool]) -> None:
        self._storage = storage
        self._is_leader = is_leader
        self._woken = threading.Event()
        self._stopping = threading.Event()

    def sweep(self) -> None:
        """Each chore may stop anywhere, and run twice at once."""
        database = self._storage.database
        with database.read() as session:
            chores = [deletion.purge(self._storage, id) for id in deletion.unpurged(session)]
        chores.append(staging.discard_abandoned(database))
        chores.append(history.trim(database))
        for chore in chores:
            self._carry_out(chore)

    def _carry_out(self, chore: Iterator[None]) -> None:
        try:
            for _ in chore:
                if self._stopping.is_set():
                    return
        except Unavailable:
            raise
        except Exception:  # one league must not keep the others waiting
            log.exception("the janitor could not finish a chore")

    @contextmanager
    def running(self) -> Iterator[None]:
        thread = threading.Thread(target=self._run, name="janitor", daemon=True)
        with self._storage.database.waiting_on(deletion.DELETED, self._woken.set):
            thread.start()
            try:
                yield
            finally:
                self._stopping.set()
                self._woken.set()
                thread.join(timeout=2)

    def _run(self) -> None:
        while True:
            self._woken.wait(_PAUSE_SECONDS)
            self._woken.clear()
            if self._stopping.is_set():
                return
            try:
                if self._is_leader():
                    self.sweep()
            except Unavailable as error:
                log.warning("the janitor will try again: %s", error)
            except Exception:  # if this thread ended, no league would be purged again
                log.exception("the janitor will try again")
