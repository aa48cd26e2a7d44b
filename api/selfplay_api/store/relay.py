"""Hearing the wake-ups of other API processes, through Postgres's LISTEN."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from selfplay_api.store.database import CHANNEL, Database


@contextmanager
def relaying(database: Database) -> Iterator[None]:
    stopping = threading.Event()
    if database.is_postgres:
        threading.Thread(
            target=_relay, args=[database, stopping], name="relay", daemon=True
        ).start()
    try:
        yield
    finally:
        stopping.set()


def _relay(database: Database, stopping: threading.Event) -> None:
    import psycopg  # which a server on SQLite need not load

    _, address = database.engine.dialect.create_connect_args(database.engine.url)
    while not stopping.is_set():
        # Through an outage, waiters go by the clock.
        with suppress(psycopg.Error), psycopg.connect(**address, autocommit=True) as connection:
            connection.execute(f"LISTEN {CHANNEL}")
            while not stopping.is_set():
                for notice in connection.notifies(timeout=1):
                    sender, _, topic = notice.payload.partition(" ")
                    if sender != database.sender:
                        database.wake_waiters(topic)
        stopping.wait(1)
