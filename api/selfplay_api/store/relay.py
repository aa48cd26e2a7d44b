"""Hearing the wake-ups of other API processes, through Postgres's LISTEN."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from sqlalchemy import URL

from selfplay_api.store.database import CHANNEL, Database, parse_url

if TYPE_CHECKING:
    from psycopg import Connection

log = logging.getLogger(__name__)


@contextmanager
def relaying(database: Database, listen_url: str | None = None) -> Iterator[None]:
    """`listen_url` is a way to the same database on which a connection stays ours."""
    stopping = threading.Event()
    if database.is_postgres:
        url = parse_url(listen_url) if listen_url else None
        threading.Thread(
            target=_relay, args=[database, url, stopping], name="relay", daemon=True
        ).start()
    try:
        yield
    finally:
        stopping.set()


def _relay(database: Database, listen_url: URL | None, stopping: threading.Event) -> None:
    """While it cannot listen, waiters go by the clock."""
    import psycopg  # which a server on SQLite need not load

    _, address = database.engine.dialect.create_connect_args(listen_url or database.engine.url)
    has_warned = False
    while not stopping.is_set():
        try:
            with psycopg.connect(**address, autocommit=True) as connection:
                if not listen_url and _is_pooled(connection):
                    log.warning(
                        "the database is behind a pooler, so this process hears late of what "
                        "others do; set SELFPLAY_LISTEN_URL to Postgres itself or a session pool"
                    )
                    return
                connection.execute(f"LISTEN {CHANNEL}")
                has_warned = False
                _pass_on(connection, database, stopping)
        except psycopg.Error as error:
            if not has_warned:
                log.warning("cannot listen for wake-ups: %s", str(error).partition("\n")[0])
            has_warned = True
        stopping.wait(1)


def _is_pooled(connection: "Connection") -> bool:
    """A pooler greets its clients with a process id of its own making.

    A transaction pool takes LISTEN without complaint, and then sends the notices to whoever has
    that connection next.
    """
    serving = connection.execute("SELECT pg_backend_pid()").fetchone()
    return serving != (connection.info.backend_pid,)


def _pass_on(connection: "Connection", database: Database, stopping: threading.Event) -> None:
    while not stopping.is_set():
        for notice in connection.notifies(timeout=1):
            sender, _, topic = notice.payload.partition(" ")
            if sender != database.sender:
                database.wake_waiters(topic)
