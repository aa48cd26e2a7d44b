"""One fleet on S3. Its worker's pool spawns its processes, as on macOS."""

import json
import logging
import os
import signal
import time
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from importlib.metadata import version

import httpx
import pytest

from selfplay_api.config import Config
from selfplay_api.services.jobs.strikes import MOST_STRIKES
from selfplay_api.store.database import Database
from selfplay_api.store.tables import StrikeRow
from selfplay_cli.listening import KEEP_ALIVE_SECONDS
from selfplay_league.client import Client
from selfplay_league.core.plugins import load_plugin
from selfplay_league.games.game import open_game
from selfplay_league.wire.fleet import TokenRequest
from selfplay_league.wire.jobs import EvaluateRequest, TrainRequest
from selfplay_league.wire.leagues import LeagueRequest
from tests.support.commands import in_process, selfplay
from tests.support.fleet import Fleet
from tests.support.networks import new_checkpoint
from tests.support.service import ADMIN, SMALL, Service
from tests.support.waiting import until

SPAWN = """
import sys
if "worker" in sys.orig_argv:
    import billiard
    billiard.set_start_method("spawn", force=True)
"""
PLUGIN = """
import gymnasium
from selfplay_league.plugins import Plugin

plugin = Plugin()

@plugin.game
def arena():
    return gymnasium.make("{}", max_episode_steps=5)
"""


@pytest.fixture(scope="module")
def fleet(tmp_path_factory, postgres, s3):
    folder = tmp_path_factory.mktemp("fleet")
    for name, game in (("sound", "CartPole-v1"), ("stale", "MountainCar-v0")):
        (folder / name).mkdir()
        (folder / name / "arena.py").write_text(PLUGIN.format(game))
    (folder / "sitecustomize.py").write_text(SPAWN)
    path = os.pathsep.join([str(folder), *filter(None, [os.environ.get("PYTHONPATH")])])
    stores = {
        "SELFPLAY_DATABASE_URL": postgres.new_database(),
        "SELFPLAY_BLOB_URL": s3.new_prefix(),
        **s3.environment,
    }
    with Fleet(folder, workers=0, processes=1, lease=10, **stores) as fleet:
        worker = fleet.start_worker("sound", "--plugin", "arena.py", "--cores", 2, PYTHONPATH=path)
        worker.await_(fleet.live_workers, "its report")
        yield fleet


@pytest.fixture(scope="module", autouse=True)
def idle_connections(fleet, tmp_path_factory):
    """One to each kind of server, and since when they have been idle as other tests run."""
    with Service(Config(tmp_path_factory.mktemp("service"))) as service, ExitStack() as stack:
        hosts = [each.url.removeprefix("http://") for each in (fleet, service)]
        connections = [stack.enter_context(closing(HTTPConnection(host))) for host in hosts]
        assert all(map(answers, connections))
        yield connections, time.monotonic()


def answers(connection):
    connection.request("GET", "/healthz")
    return connection.getresponse().read()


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
    listing = in_process("jobs", "--league", "gpu", "--url", fleet.url, "--token", ADMIN)
    assert "waiting for a worker that has openspiel and a GPU" in listing
    assert client.cancel(job).attempt == 0


def test_a_worker_reports_what_it_has(fleet):
    [worker] = fleet.client.workers()
    assert (worker.name, worker.devices) == ("sound", ["cpu"])
    assert worker.version == version("selfplay-league")
    assert "openspiel" in worker.games


def test_servers_keep_an_idle_connection_for_longer_than_clients_do(idle_connections):
    connections, idle_since = idle_connections
    if time.monotonic() - idle_since > KEEP_ALIVE_SECONDS / 2:  # the earlier tests were slow
        for each in connections:
            each.close()
        assert all(map(answers, connections))  # which opens them again
        idle_since = time.monotonic()
    given_up_at = idle_since + httpx.Limits().keepalive_expiry + 0.5
    time.sleep(max(0, given_up_at - time.monotonic()))
    assert all(map(answers, connections))


def test_a_worker_with_a_wrong_token_ends_in_one_line(fleet):
    flags = ["--device", "cpu", "--url", fleet.url, "--token", "wrong"]
    output = selfplay("worker", *flags, status=1, env=fleet.environment)
    [line] = output.splitlines()
    assert "the token is not known" in line


def test_wrong_settings_end_in_one_line(fleet, postgres, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    for package in ("selfplay_api", "selfplay_workers", "selfplay_cli"):
        caplog.set_level(logging.INFO, package)
    causes = {
        ("worker", "--device", "cpu", "--broker-url", "amqp://127.0.0.1"): "should read redis://",
        ("serve", "--broker-url", fleet.redis.url.replace("redis-pa", "x")): "password",
        ("serve", "--database-url", postgres.new_database()): "run `selfplay db upgrade`",
    }
    for arguments, cause in causes.items():
        output = in_process(*arguments, status=1, env=fleet.environment)
        assert cause in output
        assert "\n" not in output
    assert caplog.messages == []


def test_a_worker_with_an_old_plugin_costs_no_upload_and_is_set_aside(fleet):
    client = fleet.client
    game = open_game("plugin:arena", plugin=load_plugin(str(fleet.folder / "sound" / "arena.py")))
    league = SMALL | {"game": "plugin:arena", "plugin": "arena", "network": {"hidden": [8]}}
    client.create_league(LeagueRequest(name="cup", **league))
    fleet.await_quiet()
    worker = fleet.start_worker("stale", "--plugin", "arena.py")
    worker.await_(lambda: "stale" in fleet.live_workers(), "its report")
    # Each real failure ends the job's process, which takes seconds to start again.
    database = Database(fleet.environment["SELFPLAY_DATABASE_URL"])
    with closing(database), database.write() as session:
        for _ in range(MOST_STRIKES - 1):
            session.add(StrikeRow(worker="stale", league="old", queue="old", reason="earlier"))
    uploads = []

    def upload_another():
        checkpoint = new_checkpoint(game, seed=len(uploads))
        uploads.append(client.submit("cup", f"entrant{len(uploads)}", checkpoint).id)
        fleet.await_quiet()
        return any(each.set_aside for each in client.workers())

    until(upload_another, "a worker to be set aside")
    assert {client.snapshot(id).state for id in uploads} == {"active"}
    assert {job.state for job in client.jobs("cup")} == {"succeeded"}
    sound, stale = client.workers()
    assert sound.set_aside is None
    assert sound.plugin_versions != stale.plugin_versions
    listing = in_process("workers", "--url", fleet.url, "--token", ADMIN)
    assert "stale is set aside" in listing
    assert "has other seats or spaces on this worker" in listing
    worker.popen.terminate()
    worker.popen.wait(timeout=60)


def test_a_backup_of_a_running_fleet_restores_whole_and_trains_on(
    fleet, postgres, s3, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    client = fleet.client
    client.create_league(LeagueRequest(name="kept", **SMALL))
    client.wait(client.start("kept", TrainRequest(steps=1500)).id)
    fleet.await_quiet()
    reader = client.create_token(TokenRequest(scope="read")).secret

    def everything():
        snapshots = client.snapshots("kept")
        files = [client.checkpoint(each.id) for each in snapshots if each.digest]
        return snapshots, files, client.matches("kept"), client.leaderboard("kept"), client.jobs()

    before = everything()
    in_process("db", "backup", "saved", env=fleet.environment)
    refusal = in_process("db", "restore", "saved", env=fleet.environment, status=1)
    assert "already has leagues" in refusal

    fleet.api.popen.send_signal(signal.SIGTERM)
    assert fleet.api.popen.wait(timeout=60) == 0
    assert "graceful shutdown exceeded" not in fleet.api.output(), "a worker's poll held it up"
    fleet.environment["SELFPLAY_DATABASE_URL"] = postgres.new_database()
    fleet.environment["SELFPLAY_BLOB_URL"] = s3.new_prefix()
    in_process("db", "upgrade", env=fleet.environment | {"SELFPLAY_TOKEN": "newer"})
    in_process("db", "restore", "saved", env=fleet.environment)
    fleet.start_api()

    assert everything() == before
    for token in (reader, "newer"):  # the backup's, and the database's own
        with Client(fleet.url, token) as holder:
            assert holder.league("kept").state == "ready"
    job = client.wait(client.start("kept", TrainRequest(steps=500)).id)
    assert client.snapshot(job.snapshot).steps >= 2000


def test_a_spawned_pool_runs_jobs_keeps_our_logs_and_hears_of_a_stop(fleet):
    worker = fleet.workers["sound"]
    endless = {"training": {"snapshot_every": 10**9, "part_seconds": 3600, "copies": 16}}
    fleet.client.create_league(LeagueRequest(name="endless", **SMALL | endless))
    job = fleet.client.start("endless", TrainRequest(steps=10**9))
    worker.await_(lambda: fleet.client.job(job.id).state == "running", "the job's start")
    assert any("billiard.spawn" in " ".join(each.cmdline()) for each in worker.family())

    worker.popen.terminate()  # the pool's parent alone
    assert worker.popen.wait(timeout=90) == 0
    lines = [json.loads(line) for line in worker.output().splitlines()]
    said = [line["message"] for line in lines if line.get("job") == job.id]
    assert said == ["attempt started", "attempt ended"]
