import json
import signal

import psycopg
import pytest

from selfplay_league.wire.jobs import EvaluateRequest, TrainRequest
from selfplay_league.wire.leagues import LeagueRequest
from tests.support.faults import FAULTS, small_disk
from tests.support.fleet import Fleet
from tests.support.servers import living
from tests.support.service import SMALL
from tests.support.waiting import until
from tests.support.workload import Workload

pytestmark = pytest.mark.xdist_group("faults")

PARTS = 8
ENDLESS = {"training": {"snapshot_every": 10**12, "part_seconds": 10_000, "copies": 16}}


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    with (
        small_disk(folder / "store") as store,
        Fleet(folder, SELFPLAY_BLOB_URL=str(store)) as fleet,
    ):
        yield fleet


@pytest.fixture(scope="module")
def undisturbed(fleet):
    workload = Workload(fleet.client, "undisturbed", PARTS)
    workload.train()
    fleet.await_quiet()
    return workload.digests()


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.__name__)
def test_every_job_finishes_and_counts_once(fleet, undisturbed, fault):
    workload = Workload(fleet.client, fault.__name__, PARTS)
    workload.add(evaluations=3)
    workload.train()
    until(workload.digests, "the first save")
    workload.note_matches()
    fault(fleet, workload.training)
    fleet.await_quiet()
    workload.audit(undisturbed)


def start_endless(fleet, league):
    fleet.client.create_league(LeagueRequest(name=league, **SMALL | ENDLESS))
    return fleet.client.start(league, TrainRequest(steps=10**12)).id


def at_work(fleet, job, attempt):
    """The worker whose child is running this attempt."""

    def running():
        now = fleet.client.job(job)
        return now.attempt >= attempt and now.progress.steps and not now.waiting_for and now.worker

    return fleet.workers[until(running, f"attempt {attempt}")]


def test_a_job_that_always_crashes_stops_with_its_log_and_the_league_goes_on(fleet):
    job = start_endless(fleet, "crashing")
    for attempt in (1, 2, 3):
        family = at_work(fleet, job, attempt).family()
        [child] = [each for each in living(family) if "child_main" in " ".join(each.cmdline())]
        child.send_signal(signal.SIGSEGV)
    assert "Segmentation fault; see its log (3 attempts)" in fleet.client.wait(job).error
    assert sum("Segmentation fault" in entry.text for entry in fleet.client.log(job)) == 3
    following = fleet.client.start("crashing", EvaluateRequest(matches=2))
    assert fleet.client.wait(following.id).state == "succeeded"


@pytest.mark.parametrize("whole_node", [False, True])
def test_a_pre_empted_worker_saves_hands_back_and_leaves(fleet, whole_node):
    job = start_endless(fleet, f"pre-empted-{whole_node}")
    worker = at_work(fleet, job, 1)
    before, family = fleet.client.job(job), worker.family()
    (worker.signal_all if whole_node else worker.popen.send_signal)(signal.SIGTERM)
    assert worker.popen.wait(timeout=30) == 0
    until(lambda: not living(family), "its processes to end")
    assert before.worker not in [each.name for each in fleet.client.workers()]

    def resumed():
        return [entry.text for entry in fleet.client.log(job) if entry.attempt > before.attempt]

    from_step = until(resumed, "the next attempt")[0].split()[2]
    assert int(from_step.replace(",", "")) >= before.progress.steps
    fleet.client.cancel(job)
    fleet.start_worker(before.worker)


def test_another_api_process_becomes_the_scheduler_when_the_first_freezes(fleet):
    def leader():
        lines = [line for line in fleet.api.output().splitlines() if "became the scheduler" in line]
        return json.loads(lines[-1])["pid"]

    def holder():
        with psycopg.connect(fleet.environment["SELFPLAY_DATABASE_URL"]) as connection:
            return connection.execute("SELECT holder FROM offices").fetchall()

    [process], [first] = [each for each in fleet.api.family() if each.pid == leader()], holder()
    process.suspend()
    try:
        until(lambda: leader() != process.pid, "a new scheduler")
        assert holder() != [first]
    finally:
        for each in living([process]):
            each.resume()


def test_every_line_that_the_servers_log_is_json(fleet, undisturbed):
    lines = [json.loads(line) for line in fleet.api.output().splitlines()]
    assert any(line["message"] == "attempt ended" and line["job"] for line in lines)
    for worker in fleet.workers.values():
        assert all(json.loads(line)["level"] for line in worker.output().splitlines())
