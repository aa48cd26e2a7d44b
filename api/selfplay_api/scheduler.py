"""The one loop that keeps jobs moving. Every API process runs it; only the elected one acts."""

import logging
import math
import time
import uuid
from collections.abc import Callable
from contextlib import suppress

from selfplay_api.loop import Loop
from selfplay_api.services.jobs import attempts, outbox, strikes, workers
from selfplay_api.services.leagues import comebacks
from selfplay_api.services.operations import damage, election, files
from selfplay_api.store.database import JOBS_READY
from selfplay_api.store.storage import Storage
from selfplay_league.core.errors import NotFound, Unavailable

_TIDY_SECONDS = 60

log = logging.getLogger(__name__)


class Scheduler(Loop):
    """Each of its acts is safe to do twice, so a moment with two leaders does no harm."""

    def __init__(
        self, storage: Storage, broker: outbox.Broker, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._lease = storage.config.lease_seconds
        # Whatever makes a job ready wakes us, so the clock is only for what has gone wrong.
        super().__init__("scheduler", storage.database, JOBS_READY, min(self._lease / 10, 3))
        self._storage = storage
        self._broker = broker
        self._clock = clock
        self._candidate = uuid.uuid4().hex
        self._term = min(self._lease, 10)
        self._leading_since: float | None = None
        self._stood_at = -math.inf
        self._checked_at = -math.inf
        self._healed_at = -math.inf
        self._tidied_at = -math.inf
        self.wake()  # to stand for election at once

    @property
    def leading(self) -> bool:
        return self._leading_since is not None

    def tick(self) -> None:
        try:
            self._stand()
            if self._leading_since is None:
                return
            checking = self._clock() - self._checked_at >= self._pause_seconds
            # After an outage, workers that lived through it get one lease's time to be heard.
            if checking and self._clock() - self._leading_since > self._lease:
                self._expire_leases()
        except Unavailable:
            self._leading_since = None
            self._stood_at = -math.inf
            raise
        if checking:
            outbox.notice_losses(self._database, self._broker, patience=self._lease / 2)
            self._checked_at = self._clock()
        outbox.announce(self._database, self._broker)
        if self._clock() - self._healed_at > self._term:
            self._healed_at = self._clock()
            self._heal()
        if self._clock() - self._tidied_at > _TIDY_SECONDS:
            self._tidied_at = self._clock()
            self._tidy()

    def _stand(self) -> None:
        if self._clock() - self._stood_at < self._term / 4:
            return
        with self._database.write() as session:
            won = election.stand(session, self._candidate, self._term)
        self._stood_at = self._clock()
        if won != self.leading:
            log.info("became the scheduler" if won else "no longer the scheduler")
            self._leading_since = self._clock() if won else None

    def _expire_leases(self) -> None:
        with self._database.read() as session:
            overdue = attempts.overdue(session)
        for id in overdue:
            # Its league may have been deleted since.
            with suppress(NotFound), self._database.write() as session:
                attempts.expire(session, id)

    def _heal(self) -> None:
        with suppress(Unavailable):  # an outage of the store is told by /readyz
            damage.recheck(self._storage)
        comebacks.bring_back(self._database)

    def _tidy(self) -> None:
        with self._database.write() as session:
            workers.forget_silent(session)
            strikes.forget_old(session)
        files.collect(self._storage)
        files.sweep_drafts(self._storage, idle_seconds=3600)

    def _step(self) -> None:
        self.tick()

    def _run(self) -> None:
        super()._run()
        with suppress(Unavailable), self._database.write() as session:
            election.resign(session, self._candidate)
