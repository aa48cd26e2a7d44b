"""Behind PgBouncer, in transaction mode."""

import threading
from contextlib import closing

import psycopg
import pytest
from sqlalchemy import func, select, text

from selfplay_api.config import Config
from selfplay_api.store.database import Database, wake
from selfplay_api.store.relay import relaying
from selfplay_league.wire.jobs import TrainRequest
from tests.api.quick import QUICK
from tests.support.servers import PgBouncer
from tests.support.service import Service
from tests.support.waiting import until


@pytest.fixture(scope="module")
def pooler(postgres):
    with PgBouncer(postgres) as pooler:
        yield pooler


def test_a_league_is_migrated_trained_and_rated_and_the_log_asks_for_a_way_to_listen(
    postgres, pooler, tmp_path, caplog
):
    with Service(Config(tmp_path, pooler.before(postgres.new_database()))) as service:
        service.client.start(service.league(**QUICK), TrainRequest(steps=20))
        service.drain()
        assert "main@1" in [row.name for row in service.client.leaderboard("ttt")]
        until(lambda: "SELFPLAY_LISTEN_URL" in caplog.text, "the warning")


def test_a_backup_and_a_restore_pass_through_it(postgres, pooler, tmp_path):
    source, target = (pooler.before(postgres.new_database()) for _ in range(2))
    with Service(Config(tmp_path / "old", source)) as old:
        old.league()
        stores = ["--database-url", source, "--data-dir", tmp_path / "old"]
        old.command("db", "backup", tmp_path / "backup", *stores)
        stores = ["--database-url", target, "--data-dir", tmp_path / "new"]
        old.command("db", "restore", tmp_path / "backup", *stores)
        with Service(Config(tmp_path / "new", target)) as new:
            assert new.client.matches("ttt") == old.client.matches("ttt") != []


def test_each_transaction_has_its_timeout_and_leaves_nothing_on_the_connection(postgres, pooler):
    url = pooler.before(postgres.new_database())
    timeout = "SHOW idle_in_transaction_session_timeout"
    with closing(Database(url)) as database:
        for _ in range(10):  # psycopg would prepare a statement at its sixth use
            with database.write() as session:
                assert session.scalar(text(timeout)) == "30s"
                assert session.scalar(text("SELECT count(*) FROM pg_prepared_statements")) == 0
        with database.read() as session:
            assert session.scalar(text(timeout)) == "30s"
            isolation = session.scalar(select(func.current_setting("transaction_isolation")))
            assert isolation == "repeatable read"
    with psycopg.connect(url) as next_client:
        assert next_client.execute(timeout).fetchone() == ("0",)


def test_a_wake_up_sent_through_the_pooler_is_heard_on_the_listen_url(postgres, pooler):
    direct = postgres.new_database()
    heard = threading.Event()

    def commit():
        with writer.write() as session:
            session.execute(select(1))
            wake(session, "topic")
        return heard.wait(0.1)

    with (
        closing(Database(pooler.before(direct))) as writer,
        closing(Database(pooler.before(direct))) as other,
        relaying(other, direct),
        other.waiting_on("topic", heard.set),
    ):
        assert until(commit, "the relay")
