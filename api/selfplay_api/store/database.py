"""Connections and transactions, on SQLite or Postgres."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url
from sqlalchemy.orm import Session

from selfplay_league.errors import BadInput, Unavailable

_JOBS_READY, _FITS_OUTDATED = "jobs ready", "fits outdated"
_WAIT_SECONDS = 30


def sqlite_path(data_dir: Path) -> Path:
    return data_dir / "selfplay.db"


def sqlite_url(data_dir: Path) -> URL:
    return URL.create("sqlite", database=str(sqlite_path(data_dir).resolve()))


def wake_scheduler(session: Session) -> None:
    """Have the scheduler look for jobs as soon as this transaction has committed."""
    session.info[_JOBS_READY] = True


def wake_refitter(session: Session) -> None:
    session.info[_FITS_OUTDATED] = True


class Database:
    def __init__(self, url: str | URL) -> None:
        self.engine = _engine(url)
        self.jobs_ready, self.fits_outdated = threading.Event(), threading.Event()
        is_sqlite = self.engine.dialect.name == "sqlite"
        self._reader = self.engine.execution_options(
            **({"read_only": True} if is_sqlite else {"isolation_level": "REPEATABLE READ"})
        )

    def read(self) -> AbstractContextManager[Session]:
        """A transaction that sees the database at one moment."""
        return self._transaction(self._reader)

    def write(self) -> AbstractContextManager[Session]:
        """A transaction that has committed, or has changed nothing, when its block ends."""
        return self._transaction(self.engine)

    @contextmanager
    def _transaction(self, engine: Engine) -> Iterator[Session]:
        try:
            with Session(engine, expire_on_commit=False) as session, session.begin():
                yield session
        except (exc.DBAPIError, exc.TimeoutError) as error:
            if isinstance(error, exc.IntegrityError | exc.ProgrammingError | exc.DataError):
                raise  # our own fault, which waiting would not mend
            cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            raise Unavailable(f"the database is not available: {cause}") from error
        if session.info.get(_JOBS_READY):
            self.jobs_ready.set()
        if session.info.get(_FITS_OUTDATED):
            self.fits_outdated.set()

    def close(self) -> None:
        self.engine.dispose()


def _engine(given: str | URL) -> Engine:
    try:
        url = make_url(given)
    except (exc.ArgumentError, ValueError):
        raise BadInput(
            "the database URL should read postgresql://user:password@host/name"
        ) from None
    backend = url.drivername.partition("+")[0]
    if backend in ("postgres", "postgresql"):
        # A process that freezes mid-transaction must not hold its league's lock for good.
        options = f"-c idle_in_transaction_session_timeout={_WAIT_SECONDS}s"
        return create_engine(
            url.set(drivername="postgresql+psycopg"),
            pool_pre_ping=True,
            connect_args={"connect_timeout": 5, "options": options},
        )
    if backend != "sqlite":
        raise BadInput(f"the database must be SQLite or Postgres, not {backend}")

    engine = create_engine(url, connect_args={"timeout": _WAIT_SECONDS})

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        connection.isolation_level = None  # the driver's own BEGIN comes too late
        connection.execute("PRAGMA journal_mode=WAL")
        connection.execute("PRAGMA synchronous=FULL")
        connection.execute("PRAGMA foreign_keys=ON")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # SQLite has no row locks, so a writer takes the one lock before it reads anything.
        reads = connection.get_execution_options().get("read_only")
        connection.exec_driver_sql("BEGIN" if reads else "BEGIN IMMEDIATE")

    return engine
