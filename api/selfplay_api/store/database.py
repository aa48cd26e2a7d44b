"""Connections and transactions, on SQLite or Postgres."""

import sqlite3
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, func, make_url, select
from sqlalchemy.orm import Session

from selfplay_league.core.errors import BadInput, Unavailable

CHANNEL = "selfplay"  # on which Postgres carries wake-ups between processes
JOBS_READY = "jobs ready"  # the topic that wakes the scheduler

_TOPICS = "topics"
_WAIT_SECONDS = 30


def sqlite_path(data_dir: Path) -> Path:
    return data_dir / "selfplay.db"


def sqlite_url(data_dir: Path) -> URL:
    return URL.create("sqlite", database=str(sqlite_path(data_dir).resolve()))


def wake(session: Session, topic: str) -> None:
    """Wake whoever waits on `topic`, as soon as this transaction has committed.

    It is only a hint: on SQLite other processes do not hear it, so waiters also go by the clock.
    """
    session.info.setdefault(_TOPICS, set()).add(topic)


def wake_scheduler(session: Session) -> None:
    wake(session, JOBS_READY)


class Database:
    def __init__(self, url: str | URL) -> None:
        self.engine = _engine(url)
        self.is_postgres = self.engine.dialect.name == "postgresql"
        self.sender = uuid.uuid4().hex  # tells our own wake-ups from other processes'
        self._waiters: set[tuple[str, Callable[[], object]]] = set()
        if self.is_postgres:
            self._reader = self.engine.execution_options(isolation_level="REPEATABLE READ")
        else:
            self._reader = self.engine.execution_options(read_only=True)
        self._writing = threading.Lock()

    def read(self) -> AbstractContextManager[Session]:
        """A transaction that sees the database at one moment."""
        return _transaction(self._reader)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction that has committed, or has changed nothing, when its block ends."""
        turn = nullcontext() if self.is_postgres else self._turn()
        with turn, _transaction(self.engine) as session:
            yield session
            topics = session.info.get(_TOPICS, ())
            if topics and self.is_postgres and session.in_transaction():
                notices = (func.pg_notify(CHANNEL, f"{self.sender} {each}") for each in topics)
                session.execute(select(*notices))
        for topic in topics:
            self.wake_waiters(topic)

    def migrate(self) -> AbstractContextManager[Session]:
        """A write in which SQLite enforces no foreign keys, since it alters a table by dropping it
        and making it anew."""
        return _transaction(self.engine.execution_options(rebuilds_tables=True))

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """SQLite's own writers wait by sleeping and trying again, which is slow and unfair."""
        if not self._writing.acquire(timeout=_WAIT_SECONDS):
            raise Unavailable("the database is not available: another write is taking long")
        try:
            yield
        finally:
            self._writing.release()

    @contextmanager
    def waiting_on(self, topic: str, call: Callable[[], object]) -> Iterator[None]:
        """Until the block ends, any thread may `call`."""
        self._waiters.add((topic, call))
        try:
            yield
        finally:
            self._waiters.remove((topic, call))

    def wake_waiters(self, topic: str) -> None:
        for awaited, call in self._waiters.copy():
            if awaited == topic:
                call()

    def close(self) -> None:
        self.engine.dispose()


@contextmanager
def _transaction(engine: Engine) -> Iterator[Session]:
    try:
        with Session(engine, expire_on_commit=False) as session, session.begin():
            yield session
    except (exc.DBAPIError, exc.TimeoutError) as error:
        if isinstance(error, exc.IntegrityError | exc.ProgrammingError | exc.DataError):
            raise  # our own fault, which waiting would not mend
        cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
        raise Unavailable(f"the database is not available: {cause}") from error


def parse_url(given: str | URL) -> URL:
    try:
        return make_url(given)
    except (exc.ArgumentError, ValueError):
        raise BadInput(
            "the database URL should read postgresql://user:password@host/name"
        ) from None


def _engine(given: str | URL) -> Engine:
    url = parse_url(given)
    backend = url.drivername.partition("+")[0]
    if backend in ("postgres", "postgresql"):
        return _postgres_engine(url)
    if backend != "sqlite":
        raise BadInput(f"the database must be SQLite or Postgres, not {backend}")
    return _sqlite_engine(url)


def _postgres_engine(url: URL) -> Engine:
    """Nothing outlasts a transaction, since a pooler may give the next one another connection."""
    engine = create_engine(
        url.set(drivername="postgresql+psycopg"),
        pool_pre_ping=True,
        connect_args={"connect_timeout": 5, "prepare_threshold": None},
    )

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A process that freezes mid-transaction must not hold its league's lock for good.
        connection.exec_driver_sql(
            f"SET LOCAL idle_in_transaction_session_timeout = '{_WAIT_SECONDS}s'"
        )

    return engine


def _sqlite_engine(url: URL) -> Engine:
    engine = create_engine(url, connect_args={"timeout": _WAIT_SECONDS})

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        connection.isolation_level = None  # the driver's own BEGIN comes too late
        connection.execute("PRAGMA journal_mode=WAL")
        connection.execute("PRAGMA synchronous=FULL")
        connection.execute("PRAGMA foreign_keys=ON")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        options = connection.get_execution_options()
        if options.get("rebuilds_tables"):
            connection.exec_driver_sql("PRAGMA foreign_keys=OFF")  # only works before BEGIN
            connection.detach()  # so that no other transaction gets it from the pool
        # SQLite has no row locks, so a writer takes the one lock before it reads anything.
        reads = options.get("read_only")
        connection.exec_driver_sql("BEGIN" if reads else "BEGIN IMMEDIATE")

    return engine
