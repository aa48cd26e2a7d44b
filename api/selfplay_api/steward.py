"""The loop that starts finals at their deadlines, and moves them from stage to stage."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from selfplay_api.services.competition import final_progress, final_start, finals
from selfplay_api.store.database import Database
from selfplay_league.core.errors import NotFound, Unavailable

_PAUSE_SECONDS = 2

log = logging.getLogger(__name__)


class Steward:
    """It has a thread of its own, since the scheduler must not wait for a large final's table."""

    def __init__(self, database: Database, is_leader: Callable[[], bool]) -> None:
        self._database = database
        self._is_leader = is_leader
        self._woken = threading.Event()
        self._stopping = threading.Event()

    def attend(self) -> None:
        with self._database.read() as session:
            ready = final_start.ready(session)
        for league_id in ready:
            with _by_itself(league_id), self._database.write() as session:
                final_start.start(session, league_id)
        with self._database.read() as session:
            idle = final_progress.idle(session)
        for league_id, id in idle:
            with _by_itself(league_id):
                final_progress.move_on(self._database, league_id, id)

    @contextmanager
    def running(self) -> Iterator[None]:
        thread = threading.Thread(target=self._run, name="steward", daemon=True)
        with self._database.waiting_on(finals.MAY_MOVE_ON, self._woken.set):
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
                    self.attend()
            except Exception as error:
                expected = isinstance(error, Unavailable)
                log.warning("the steward will try again: %s", error, exc_info=not expected)


@contextmanager
def _by_itself(league_id: int) -> Iterator[None]:
    """One league's final must not keep the others waiting."""
    try:
        yield
    except NotFound:  # it has just been deleted
        pass
    except Unavailable:
        raise
    except Exception:
        log.exception("a final could not move on", extra={"league_id": league_id})
