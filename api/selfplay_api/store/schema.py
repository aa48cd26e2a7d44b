"""Bringing a database's schema up to date, and refusing one that is not.

Alembic is slow to load, so it is loaded only where there is something to migrate.
"""

from importlib.resources import files

from sqlalchemy import inspect, text
from sqlalchemy.orm import Session

from selfplay_api.store.database import Database
from selfplay_league.core.errors import Conflict

_MIGRATIONS = files("selfplay_migrations")
# A migration's file name starts with its revision, as in 0001_first_schema.py.
_REVISIONS = sorted(
    file.name[:4] for file in (_MIGRATIONS / "versions").iterdir() if file.name[:4].isdigit()
)


def upgrade(database: Database) -> None:
    """All or nothing, and safe to run twice at once."""
    with database.migrate() as session:
        if database.is_postgres:
            session.execute(text("SELECT pg_advisory_xact_lock(hashtext('selfplay schema'))"))
        if _revision(session) != _REVISIONS[-1]:
            migrate_to(session, _REVISIONS[-1])


def require_current(database: Database) -> None:
    with database.read() as session:
        if _revision(session) != _REVISIONS[-1]:
            raise Conflict("the database's schema is missing or behind; run `selfplay db upgrade`")


def migrate_to(session: Session, revision: str) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": session.connection()})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, revision)


def _revision(session: Session) -> str | None:
    """None in a new database."""
    if not inspect(session.connection()).has_table("alembic_version"):
        return None
    revision: str | None = session.scalar(text("SELECT version_num FROM alembic_version"))
    if revision and revision not in _REVISIONS:
        raise Conflict(
            f"the database's schema ({revision}) is from a later selfplay-league; install that"
        )
    return revision
