"""One fleet meets each fault in turn. Those that it does not get over come last."""

import json
import signal

import psycopg
import pytest

from selfplay_league.wire.jobs import TrainRequest
from selfplay_league.wire.leagues import LeagueRequest
from tests.support.faults import FAULTS, small_disk
from tests.support.fleet import Fleet
from tests.support.processes import living
from tests.support.service import SMALL
from tests.support.waiting import until
from tests.support.workload import Workload

PART_STEPS = 1000
ENDLESS = {"training": {"snapshot_every": 10**12, "part_seconds": 10_000, "copies": 16}}


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    with (
        small_disk(folder / "store") as store,
        Fleet(folder, workers=2, lease=2, SELFPLAY_BLOB_URL=str(store)) as fleet,
    ):
        fleet.processes = 1  # once it is restarted, since each takes seconds to start
        yield fleet


@pytest.fixture(scope="module")
def undisturbed(fleet):
    workload = Workload(fleet.client, "undisturbed", part_steps=PART_STEPS)
    workload.train()
    workload.first_digests(2)
    return workload


def test_another_api_process_becomes_the_scheduler_when_the_first_freezes(fleet, undisturbed):
    def leader():
        lines = [line for line in fleet.api.output().splitlines() if "became the scheduler" in line]
        return json.loads(lines[-1])["pid"]

    def holder():
        with psycopg.connect(fleet.environment["SELFPLAY_DATABASE_URL"]) as connection:
            return connection.execute("SELECT holder FROM offices").fetchall()

    [process] = [each for each in fleet.api.family() if each.pid == leader()]
    [first] = holder()
    process.suspend()
    try:
        until(lambda: leader() != process.pid, "a new scheduler")
        assert holder() != [first]
    finally:
        for each in living([process]):
            each.resume()


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.__name__)
def test_every_job_finishes_and_counts_once(fleet, undisturbed, fault):
    workload = Workload(fleet.client, fault.__name__, part_steps=PART_STEPS)
    workload.add(evaluations=3)
    workload.train()
    until(workload.digests, "the first save")
    workload.note_matches()
    fault(fleet, workload.training)
    workload.stop_after_another_save()
    fleet.await_quiet(workload.league)
    workload.audit(undisturbed.first_digests(len(workload.digests())))


@pytest.fixture(scope="module")
def endless_job(fleet):
    fleet.client.create_league(LeagueRequest(name="endless", **SMALL | ENDLESS))
    return fleet.client.start("endless", TrainRequest(steps=10**12)).id


def at_work(fleet, job):
    """The worker whose child is running the job."""

    def running():
        now = fleet.client.job(job)
        return now.progress.steps and not now.waiting_for and now.worker

    return fleet.workers[until(running, "progress")]


@pytest.mark.parametrize("whole_node", [False, True])
def test_a_pre_empted_worker_saves_hands_back_and_leaves(fleet, endless_job, whole_node):
    for name in fleet.workers.keys() - fleet.running_workers():
        fleet.start_worker(name)
    job = endless_job
    worker = at_work(fleet, job)
    before = fleet.client.job(job)
    family = worker.family()
    (worker.signal_all if whole_node else worker.popen.send_signal)(signal.SIGTERM)
    assert worker.popen.wait(timeout=30) == 0
    until(lambda: not living(family), "its processes to end")
    assert before.worker not in [each.name for each in fleet.client.workers()]

    def resumed():
        return [entry.text for entry in fleet.client.log(job) if entry.attempt > before.attempt]

    from_step = until(resumed, "the next attempt")[0].split()[2]
    assert int(from_step.replace(",", "")) >= before.progress.steps


def test_every_line_that_the_servers_log_is_json(fleet, undisturbed):
    lines = [json.loads(line) for line in fleet.api.output().splitlines()]
    assert any(line["message"] == "attempt ended" and line["job"] for line in lines)
    for worker in fleet.workers.values():
        assert all(json.loads(line)["level"] for line in worker.output().splitlines())


def test_a_worker_whose_token_is_revoked_ends_and_says_why(fleet):
    worker = fleet.workers[min(fleet.running_workers())]
    worker.await_(lambda: len(worker.family()) == 3, "its pool")
    family = worker.family()
    [token] = [each for each in fleet.client.tokens() if each.scope == "worker"]
    fleet.client.revoke_token(token.id)
    assert worker.popen.wait(timeout=60) == 1
    assert worker.output().endswith(f"error: {fleet.url}: the token was revoked\n")
    until(lambda: not living(family), "its processes to end")
