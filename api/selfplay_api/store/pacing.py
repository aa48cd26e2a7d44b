"""Long work as many short writes, so that no other write waits for long."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.orm import Session

from selfplay_api.store.database import Database


class PacedWrites:
    """On SQLite, each leaves the database alone for as long as it had it.

    A writer in another process sleeps and tries again, so it gets in only through such gaps.
    """

    def __init__(self, database: Database) -> None:
        self.database = database
        self._rests_until = 0.0

    @contextmanager
    def write(self) -> Iterator[Session]:
        time.sleep(max(0, self._rests_until - time.monotonic()))
        with self.database.write() as session:
            session.connection()  # the wait for the lock is not time spent with it
            began = time.monotonic()
            yield session
        if not self.database.is_postgres:
            ended = time.monotonic()
            self._rests_until = ended + (ended - began)
