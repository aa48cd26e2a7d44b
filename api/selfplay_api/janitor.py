"""The loop that deletes what is no longer wanted, a little at a time."""

import logging
from collections.abc import Callable, Iterator

from selfplay_api.loop import Loop
from selfplay_api.services.leagues import deletion, history
from selfplay_api.services.rating import staging
from selfplay_api.store.storage import Storage
from selfplay_league.core.errors import Unavailable

_PAUSE_SECONDS = 60

log = logging.getLogger(__name__)


class Janitor(Loop):
    """It has a thread of its own, since the scheduler must not wait for a large league to go."""

    def __init__(self, storage: Storage, is_leader: Callable[[], bool]) -> None:
        super().__init__("janitor", storage.database, deletion.DELETED, _PAUSE_SECONDS)
        self._storage = storage
        self._is_leader = is_leader

    def _step(self) -> None:
        if self._is_leader():
            self.sweep()

    def sweep(self) -> None:
        """Each chore may stop anywhere, and run twice at once."""
        with self._database.read() as session:
            chores = [deletion.purge(self._storage, id) for id in deletion.unpurged(session)]
        chores.append(staging.discard_abandoned(self._database))
        chores.append(history.trim(self._database))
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
