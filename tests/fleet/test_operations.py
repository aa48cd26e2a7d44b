import signal
from importlib.metadata import version

import pytest

from selfplay_league.client import Client
from selfplay_league.wire.fleet import TokenRequest
from selfplay_league.wire.jobs import EvaluateRequest, TrainRequest
from selfplay_league.wire.leagues import LeagueRequest
from tests.support.commands import selfplay
from tests.support.fleet import Fleet
from tests.support.processes import living
from tests.support.service import ADMIN, SMALL
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("s3")


@pytest.fixture(scope="module")
def fleet(tmp_path_factory, s3):
    store = {"SELFPLAY_BLOB_URL": s3.new_prefix(), **s3.environment}
    with Fleet(tmp_path_factory.mktemp("fleet"), workers=1, processes=1, **store) as fleet:
        yield fleet


def test_training_never_starves_evaluation_even_on_one_worker(fleet):
    client = fleet.client
    training = {"part_seconds": 0.3, "snapshot_every": 10**12, "copies": 16}
    client.create_league(LeagueRequest(name="busy", **SMALL | {"training": training}))
    endless = [client.start("busy", TrainRequest(player=name, steps=10**12)).id for name in "ab"]
    until(lambda: all(client.job(id).attempt > 1 for id in endless), "both to be under way")
    evaluation = client.start("busy", EvaluateRequest(matches=2)).id
    until(lambda: client.job(evaluation).state == "succeeded", "the evaluation")
    assert [client.cancel(id).state for id in endless] == ["cancelled"] * 2


def test_a_job_that_needs_a_gpu_waits_for_one_and_says_so(fleet):
    client = fleet.client
    client.create_league(LeagueRequest(name="gpu", **SMALL | {"training": {"needs_gpu": True}}))
    job = client.start("gpu", TrainRequest()).id
    client.wait(client.start("gpu", EvaluateRequest(matches=2)).id)
    listing = selfplay("jobs", "--league", "gpu", "--url", fleet.url, "--token", ADMIN)
    assert "waiting for a worker that has openspiel and a GPU" in listing
    assert client.cancel(job).attempt == 0


def test_a_worker_reports_what_it_has(fleet):
    [worker] = fleet.client.workers()
    assert (worker.name, worker.devices) == ("w0", ["cpu"])
    assert worker.version == version("selfplay-league")
    assert "openspiel" in worker.games


def test_a_worker_whose_token_is_revoked_ends_and_says_why(fleet):
    token = fleet.client.create_token(TokenRequest(scope="worker"))
    worker = fleet.start_worker("revoked", "--kind", "admit", token=token.secret)
    worker.await_(lambda: len(worker.family()) == 3, "its pool")
    family = worker.family()
    fleet.client.revoke_token(token.id)
    assert worker.popen.wait(timeout=60) == 1
    assert worker.output().endswith(f"error: {fleet.url}: the token was revoked\n")
    until(lambda: not living(family), "its processes to end")


def test_a_worker_cut_off_from_the_broker_is_not_live(fleet):
    fleet.redis.stop()
    until(lambda: not any(worker.live for worker in fleet.client.workers()), "it to fall silent")
    fleet.redis.start()
    until(lambda: any(worker.live for worker in fleet.client.workers()), "it to come back")


def test_wrong_settings_end_in_one_line(fleet, tmp_path):
    worker = {"SELFPLAY_URL": fleet.url, "SELFPLAY_TOKEN": "wrong"}
    causes = {
        ("worker", "--device", "cpu"): "the token is not known",
        ("worker", "--device", "cpu", "--broker-url", "amqp://127.0.0.1"): "should read redis://",
        ("serve", "--broker-url", fleet.redis.url.replace("redis-pa", "x")): "password",
        ("serve", "--database-url", fleet.postgres.new_database()): "run `selfplay db upgrade`",
    }
    for arguments, cause in causes.items():
        output = selfplay(*arguments, status=1, env=fleet.environment | worker, cwd=tmp_path)
        assert (cause in output, output.count("\n")) == (True, 1), output


def test_a_backup_of_a_running_fleet_restores_whole_and_trains_on(fleet, s3, tmp_path):
    client = fleet.client
    client.create_league(LeagueRequest(name="kept", **SMALL))
    client.wait(client.start("kept", TrainRequest(steps=2000)).id)
    fleet.await_quiet()
    reader = client.create_token(TokenRequest(scope="read")).secret

    def everything():
        snapshots = client.snapshots("kept")
        files = [client.checkpoint(each.id) for each in snapshots if each.digest]
        return snapshots, files, client.matches("kept"), client.leaderboard("kept"), client.jobs()

    before = everything()
    selfplay("db", "backup", "saved", env=fleet.environment, cwd=tmp_path)
    refusal = selfplay("db", "restore", "saved", env=fleet.environment, cwd=tmp_path, status=1)
    assert "already has leagues" in refusal

    fleet.api.popen.send_signal(signal.SIGTERM)
    assert fleet.api.popen.wait(timeout=10) == 0
    fleet.environment["SELFPLAY_DATABASE_URL"] = fleet.postgres.new_database()
    fleet.environment["SELFPLAY_BLOB_URL"] = s3.new_prefix()
    selfplay("db", "upgrade", env=fleet.environment | {"SELFPLAY_TOKEN": "newer"}, cwd=tmp_path)
    selfplay("db", "restore", "saved", env=fleet.environment, cwd=tmp_path)
    fleet.start_api()

    assert everything() == before
    for token in (reader, "newer"):  # the backup's, and the database's own
        with Client(fleet.url, token) as holder:
            assert holder.league("kept").state == "ready"
    job = client.wait(client.start("kept", TrainRequest(steps=500)).id)
    assert client.snapshot(job.snapshot).steps >= 2500
