"""Jobs that release 0.1.0 left open, of every kind and in every phase, go on to their ends."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import JSON, MetaData, exc, func, insert, select, text, update

from selfplay_api.config import Config
from selfplay_api.services.jobs import jobs
from selfplay_api.services.jobs.kinds import evaluate
from selfplay_api.services.leagues import leagues
from selfplay_api.services.operations import backup, files
from selfplay_api.store import schema
from selfplay_api.store.database import Database, sqlite_url
from selfplay_api.store.storage import Storage
from selfplay_api.store.tables import JobLogRow, JobRow, PlayerRow
from selfplay_league.wire.jobs import OPEN_STATES
from selfplay_league.wire.work import Claim
from tests.released.test_data_folders import without_additions
from tests.support.ledger import assert_ratings_follow_from_matches
from tests.support.service import Service

FOLDER = Path(__file__).with_name("left_open") / "0.1.0"
RECORD = json.loads((FOLDER / "jobs.json").read_text())
THEN = RECORD["jobs"]
PHASES = ("queued", "claimed", "half-way", "half-way and claimed")
CLAIMED = {job["id"] for label, job in THEN.items() if "claimed" in label}


def copy_into_first_schema(folder, url):
    """The same rows in Postgres, in the tables that 0.1.0 made there."""
    with (
        closing(Database(sqlite_url(folder))) as source,
        closing(Database(url)) as target,
        source.read() as reader,
        target.write() as writer,
    ):
        schema.migrate_to(writer, "0001")
        tables = MetaData()
        tables.reflect(writer.connection(), only=lambda name, _: name != "alembic_version")
        for table in tables.sorted_tables:
            for column in table.c:
                if isinstance(column.type, JSON):
                    column.type = JSON(none_as_null=True)
            for row in reader.execute(select(table)).mappings():
                writer.execute(insert(table), dict(row))
            if "id" in table.c:
                sequence = func.pg_get_serial_sequence(table.name, "id")
                writer.execute(select(func.setval(sequence, func.max(table.c.id))))


@pytest.fixture
def config(server, tmp_path):
    folder = shutil.copytree(FOLDER, tmp_path / "data")
    url = server and server.new_database()
    if url:
        copy_into_first_schema(folder, url)
    return Config(folder, url)


def shown(service):
    items = service.http.get("/v1/jobs", params={"limit": 1000}).json()["items"]
    return dict(zip(THEN, items, strict=True))


def finish_stored_orders(service):
    """As the workers do that held these jobs through the upgrade."""
    with service.database.read() as session:
        claims = {
            job.id: Claim(
                attempt=job.attempt, lease_seconds=1, heartbeat_seconds=1, order=job.order
            )
            for job in session.scalars(select(JobRow).where(JobRow.lease_ends_at.is_not(None)))
        }
    assert claims.keys() == CLAIMED
    for id, claim in claims.items():
        service.api.finish(id, service.perform(claim))


def assert_each_did_what_was_asked(service):
    client = service.client
    now = {label: client.job(job["id"]) for label, job in THEN.items()}
    for label, job in THEN.items():
        assert now[label].state == ("succeeded" if job["state"] in OPEN_STATES else job["state"])

    for phase in PHASES:
        # A job that had begun keeps to the snapshot that `ada` meant then.
        ada = "ada@2" if phase == "queued" else "ada@1"
        trained = now[f"train, {phase}"]
        assert trained.progress.steps >= 400
        last = client.snapshot(trained.snapshot)
        assert (last.player, last.steps) == (trained.player, trained.progress.steps)
        assert service.named(f"{trained.player}@1").parent == service.named(ada).id
        assert now[f"evaluate, {phase}"].progress.matches == 120
        gate = now[f"gate, {phase}"].result
        assert (gate.candidate, gate.against, gate.pairs) == (ada, "random", 20)
        exploit = now[f"exploit, {phase}"]
        assert (exploit.result.target, exploit.result.matches) == (ada, 6)
        assert exploit.result.attacker == exploit.snapshot
    assert now["exploit, half-way"].snapshot == THEN["exploit, half-way"]["snapshot"]

    assert now["replay of a match, queued"].result.confirmed
    for phase, ada in (("queued", "ada@2"), ("claimed", "ada@1")):
        assert service.named(ada).id in now[f"replay, {phase}"].result.lineup
        assert client.snapshot(now[f"admit, {phase}"].snapshot).state == "active"
        placement = now[f"placement, {phase}"]
        assert placement.snapshot == THEN[f"placement, {phase}"]["snapshot"]
        assert placement.progress.matches == 8
    for phase in ("half-way and claimed", "behind another"):
        held_back = client.snapshot(now[f"learner's gate, {phase}"].snapshot)
        assert held_back.reason.startswith("it did not pass the gate")
    assert now["admit, behind describe"].role == "player"
    assert now["evaluate, behind describe"].role is None
    assert {league.state for league in client.leagues()} == {"ready"}
    assert_ratings_follow_from_matches(client, "ttt")


def test_they_read_wait_and_keep_their_files_as_they_did(service):
    assert without_additions(shown(service), THEN) == THEN
    assert service.claimable() == RECORD["claimable"]
    with service.database.read() as session:
        assert files.in_use(session) == {each.name for each in (FOLDER / "files").iterdir()}
        pending = evaluate.pending_matches(session, leagues.find(session, "ttt"))
        assert pending[THEN["placement, claimed"]["snapshot"]] == 8
        assert jobs.find(session, THEN["gate, queued"]["id"]).request.candidate == "ada"
        assert jobs.find(session, THEN["learner's gate, behind another"]["id"]).request is None


def test_they_run_to_their_ends_and_none_is_kept_from_the_workers_that_began_it(
    service, monkeypatch
):
    monkeypatch.setattr("selfplay_workers.api.GENERATION", 1)
    finish_stored_orders(service)
    service.drain()
    assert_each_did_what_was_asked(service)


def test_in_a_restored_backup_they_wait_for_workers_and_the_claimed_ones_are_run_again(
    postgres, tmp_path
):
    config = Config(tmp_path / "restored", postgres.new_database())
    with Storage.open(config) as target:
        assert backup.restore_folder(shutil.copytree(FOLDER, tmp_path / "backup"), target) == []
    with Service(config) as service:
        states = {label: job["state"] for label, job in shown(service).items()}
        assert states == {label: job["state"] for label, job in THEN.items()}
        assert set(service.claimable()) == CLAIMED.union(RECORD["claimable"])
        for id in sorted(CLAIMED):
            while service.run(id):
                pass
            assert service.client.job(id).state == "succeeded"


def test_foreign_keys_hold_after_the_migration(service):
    with pytest.raises(exc.IntegrityError), service.database.write() as session:
        session.execute(update(PlayerRow).values(league_id=10**6).filter_by(name="dee"))
    with pytest.raises(exc.IntegrityError), service.database.write() as session:
        session.execute(text("DELETE FROM rounds"))
    with pytest.raises(exc.IntegrityError), service.database.write() as session:
        session.add(JobLogRow(job_id=10**6, attempt=1, worker="hand", text="of no job"))
