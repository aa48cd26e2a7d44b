"""Bringing a database's schema up to date, and refusing one that is not."""

from importlib.resources import files

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import text
from sqlalchemy.orm import Session

from selfplay_api.store.database import Database
from selfplay_league.core.errors import Conflict


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(files("selfplay_migrations")).replace("%", "%%"))
    return config


def upgrade(database: Database) -> None:
    """All or nothing, and safe to run twice at once."""
    config = alembic_config()
    with database.migrate() as session:
        if database.is_postgres:
            session.execute(text("SELECT pg_advisory_xact_lock(hashtext('selfplay schema'))"))
        _is_current(session)
        config.attributes["connection"] = session.connection()
        command.upgrade(config, "head")


def require_current(database: Database) -> None:
    with database.read() as session:
        if not _is_current(session):
            raise Conflict("the database's schema is missing or behind; run `selfplay db upgrade`")


def _is_current(session: Session) -> bool:
    scripts = ScriptDirectory.from_config(alembic_config())
    revision = MigrationContext.configure(session.connection()).get_current_revision()
    if revision and revision not in {script.revision for script in scripts.walk_revisions()}:
        raise Conflict(
            f"the database's schema ({revision}) is from a later selfplay-league; install that"
        )
    return revision == scripts.get_current_head()
