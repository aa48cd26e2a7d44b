import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import exc, inspect, text, update

from selfplay_api.config import Config
from selfplay_api.store import schema
from selfplay_api.store.database import Database
from selfplay_api.store.ownership import LEAGUES, owner_key
from selfplay_api.store.storage import Storage
from selfplay_api.store.tables import Base, JobRow
from selfplay_league.core.errors import BadInput, Conflict, Unavailable
from selfplay_league.wire.jobs import TrainRequest
from tests.support.servers import free_port


@pytest.fixture
def database(server, tmp_path):
    with Storage.open(Config(tmp_path, server and server.new_database())) as storage:
        yield storage.database


def checks_and_indexes(database):
    """What Alembic's comparison passes over."""
    inspector = inspect(database.engine)
    found = inspector.get_multi_check_constraints(), inspector.get_multi_indexes()
    return {
        (entry["name"], entry.get("sqltext"), *map(str, entry.get("dialect_options", {}).values()))
        for by_table in found
        for entries in by_table.values()
        for entry in entries
    }


def migrate_from_the_first(database):
    with database.migrate() as session:
        schema.migrate_to(session, "0001")
    with pytest.raises(Conflict, match="run `selfplay db upgrade`"):
        schema.require_current(database)
    schema.upgrade(database)


def test_the_migrated_schema_is_the_declared_one(database):
    migrate_from_the_first(database)
    with database.read() as session:
        context = MigrationContext.configure(session.connection())
        assert compare_metadata(context, Base.metadata) == []
    migrated = checks_and_indexes(database)
    Base.metadata.drop_all(database.engine)
    Base.metadata.create_all(database.engine)
    assert migrated == checks_and_indexes(database)


def test_sqlite_gives_no_id_of_a_leagues_rows_twice(lite):
    """Alembic's comparison passes over this too, and a rebuilt table loses it."""
    with lite.database.read() as session:
        made = dict(session.execute(text("SELECT name, sql FROM sqlite_master")).all())
    for table in Base.metadata.sorted_tables:
        if "id" in table.c and (table is LEAGUES or owner_key(table) is not None):
            assert "AUTOINCREMENT" in made[table.name], table.name


def test_a_schema_that_is_missing_names_the_command(database):
    with pytest.raises(Conflict, match="run `selfplay db upgrade`"):
        schema.require_current(database)
    schema.upgrade(database)
    schema.upgrade(database)
    schema.require_current(database)


def test_a_schema_from_a_later_release_is_left_alone(database):
    schema.upgrade(database)
    with database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    for use in (schema.upgrade, schema.require_current):
        with pytest.raises(Conflict, match="from a later selfplay-league"):
            use(database)


def test_the_database_itself_refuses_two_trainers_for_one_learner(service):
    service.league()
    for _ in range(2):
        service.client.start("ttt", TrainRequest())
    with pytest.raises(exc.IntegrityError), service.database.write() as session:
        session.execute(update(JobRow).filter_by(kind="train").values(state="running"))


def test_a_database_that_cannot_be_used_says_why(tmp_path):
    with pytest.raises(BadInput, match="SQLite or Postgres, not mysql"):
        Database("mysql://localhost/league")
    with pytest.raises(BadInput, match="should read postgresql://"):
        Database("league.db")
    (tmp_path / "text.db").write_text("This is no database. " * 100)
    for url in (
        f"postgresql://a:secret@127.0.0.1:{free_port()}/b",
        f"sqlite:///{tmp_path}/text.db",
    ):
        with pytest.raises(Unavailable, match="the database is not available") as raised:
            schema.require_current(Database(url))
        assert "secret" not in str(raised.value)
