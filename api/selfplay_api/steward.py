"""The loop that starts finals at their deadlines, and moves them from stage to stage."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from selfplay_api.loop import Loop
from selfplay_api.services.competition import final_progress, final_start, finals
from selfplay_api.store.database import Database
from selfplay_league.core.errors import NotFound, Unavailable

_PAUSE_SECONDS = 2

log = logging.getLogger(__name__)


class Steward(Loop):
    """It has a thread of its own, since the scheduler must not wait for a large final's table."""

    def __init__(self, database: Database, is_leader: Callable[[], bool]) -> None:
        super().__init__("steward", database, finals.MAY_MOVE_ON, _PAUSE_SECONDS)
        self._is_leader = is_leader

    def _step(self) -> None:
        if self._is_leader():
            self.attend()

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
