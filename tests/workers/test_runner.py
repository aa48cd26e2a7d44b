import shutil
import signal
import threading
import time
from collections import Counter
from contextlib import closing, contextmanager

import psutil
import pytest

from selfplay_api.config import Config
from selfplay_league.core.device import CPU
from selfplay_league.core.errors import NotFound, Unavailable
from selfplay_league.wire.fleet import WorkerReport
from selfplay_league.wire.jobs import EvaluateRequest, TrainRequest
from selfplay_league.wire.work import Crashed
from selfplay_workers.api import WorkerApi
from selfplay_workers.cache import Cache
from selfplay_workers.lease import Lease
from selfplay_workers.runner import Runner
from selfplay_workers.stop import Stop
from tests.api.jobs.test_attempts import end
from tests.support.proxy import meddling_proxy
from tests.support.service import ADMIN, Service
from tests.support.waiting import until

ENDLESS = {"snapshot_every": 10**12, "part_seconds": 10_000, "copies": 16}


@pytest.fixture
def lease_seconds():
    """No scheduler ends a lease here, so this only sets the pace of heartbeats and rests."""
    return 1


@pytest.fixture
def service(tmp_path, lease_seconds):
    with Service(Config(tmp_path / "data", lease_seconds=lease_seconds)) as service:
        yield service


@pytest.fixture
def stop():
    return Stop(grace=60)


@pytest.fixture(scope="module")
def spare():
    """The child that the last test left, since a new one takes seconds to start."""
    children = []
    yield children
    for child in children:
        child.close()


@pytest.fixture
def runner(service, stop, spare, tmp_path, monkeypatch):
    monkeypatch.setenv("SELFPLAY_TOKEN", "secret")
    with closing(Cache(tmp_path / "cache", 10**6)) as cache:
        runner = Runner(service.api, "w", CPU, cache, stop)
        if spare:
            runner._child.close()
            runner._child = spare.pop()
        yield runner
    if runner._child.alive:
        spare.append(runner._child)
    else:
        runner._child.close()


def child_of(runner):
    return psutil.Process(runner._child._process.pid)


def run_until_then(service, runner, job, act):
    """Run a job, and `act` once it has reported progress."""

    def interfere():
        until(lambda: service.client.job(job).progress.steps, "progress")
        act()

    thread = threading.Thread(target=interfere)
    thread.start()
    runner.run_job(job)
    thread.join()
    return service.client.job(job)


def test_jobs_share_one_warm_child_that_has_no_token(service, runner):
    service.create()
    child = child_of(runner)
    for id in (1, 2, 2, 99):  # one delivered twice, and one that does not exist
        runner.run_job(id)
    assert [(job.state, job.attempt) for job in service.client.jobs()] == [("succeeded", 1)] * 2
    assert service.client.log(2)[0].text == "played 8 matches among random, mcts-100\n"
    assert child_of(runner) == child
    assert "SELFPLAY_TOKEN" not in child.environ()


def test_cancelling_ends_the_child_and_the_next_job_gets_a_new_one(service, runner):
    job = service.client.start(service.league(training=ENDLESS), TrainRequest(steps=10**12)).id
    child = child_of(runner)
    run_until_then(service, runner, job, lambda: service.client.cancel(job))
    assert not child.is_running()
    following = service.client.start("ttt", EvaluateRequest(matches=2)).id
    runner.run_job(following)
    assert service.client.job(following).state == "succeeded"


def test_asked_to_stop_training_saves_and_hands_back(service, runner, stop):
    job = service.client.start(service.league(training=ENDLESS), TrainRequest(steps=10**12)).id
    saved = run_until_then(service, runner, job, stop.ask).progress
    runner.run_job(job)  # a stopping runner takes nothing more
    order = service.api.claim(job, "next").order
    assert order.done == saved
    assert saved.steps > 0
    assert order.learner


def test_out_of_memory_fails_the_job_with_advice_and_the_runner_goes_on(service, runner):
    service.league(network={"hidden": [8192] * 16})
    job = service.client.start("ttt", TrainRequest(steps=100)).id
    runner.run_job(service.client.start("ttt", EvaluateRequest(matches=2)).id)
    child = child_of(runner)
    child.rlimit(psutil.RLIMIT_AS, (child.memory_info().vms + 2**28,) * 2)
    runner.run_job(job)
    assert "out of memory on cpu; lower training.copies" in service.client.job(job).error
    following = service.client.start("ttt", EvaluateRequest(matches=2)).id
    runner.run_job(following)
    assert service.client.job(following).state == "succeeded"


def test_a_stored_file_that_has_changed_is_never_played(service, runner):
    service.client.start(service.league(), TrainRequest(steps=100))
    service.drain()
    path = service.storage.blobs.spool.path(service.named("main@1").digest)
    path.write_bytes(path.read_bytes()[:-4] + b"\1\1\1\1")
    job = service.client.start("ttt", EvaluateRequest(matches=20)).id
    for _ in range(2):
        runner.run_job(job)
    assert "its stored file has changed" in service.named("main@1").set_aside
    assert service.client.job(job).state == "succeeded"
    played = {id for each in service.client.matches("ttt") if each.job == job for id in each.lineup}
    assert service.named("main@1").id not in played


@contextmanager
def behind_proxy(service, runner, status_for):
    with meddling_proxy(service.url, status_for) as url, WorkerApi(url, ADMIN) as api:
        runner._api = api
        yield


@pytest.mark.parametrize("status", [404, 408, 429, 502])
def test_a_proxys_passing_refusal_costs_no_finished_part(service, runner, status):
    service.client.start(service.league(), TrainRequest(steps=100))
    service.drain()
    job = service.client.start("ttt", TrainRequest(steps=100)).id
    asked = Counter()

    def refuse_each_once(method, path):
        route = path.rpartition("/")[2] if method == "POST" else method
        if route == "finish":  # the part is done, and must outlive a refused heartbeat too
            until(lambda: asked["heartbeat"] > 1, "the heartbeat after a refused one", seconds=20)
        asked[route] += 1
        return status if asked[route] == 1 and route != "claim" else None

    with behind_proxy(service, runner, refuse_each_once):
        runner.run_job(job)
    assert asked.keys() == {"claim", "GET", "heartbeat", "PUT", "finish"}
    assert (service.client.job(job).state, service.client.job(job).attempt) == ("succeeded", 1)


def test_no_heartbeat_is_sent_after_the_lease_is_left(service):
    job = service.client.start(service.league(), EvaluateRequest(matches=2)).id
    reading = threading.Event()

    def slow_log():
        reading.set()
        time.sleep(0.2)
        return "the last line"

    with (
        WorkerApi(service.url, ADMIN) as api,
        Lease(api, job, api.claim(job, "w", "cpu"), slow_log),
    ):
        assert reading.wait(20)
    until(lambda: service.client.log(job), "the heartbeat that was under way", seconds=5)


def test_a_file_that_never_arrives_frees_the_worker_and_the_log_is_the_jobs_own(
    service, runner, monkeypatch
):
    monkeypatch.setattr("selfplay_workers.runner._FETCH_TRIES", 2)
    runner.run_job(service.client.start(service.league(), EvaluateRequest(matches=2)).id)
    service.client.start("ttt", TrainRequest(steps=100))
    service.drain()
    job = service.client.start("ttt", TrainRequest(steps=100)).id
    for status in (502, 400):
        with behind_proxy(service, runner, lambda method, _, s=status: method == "GET" and s):
            runner.run_job(job)
    [entry] = service.client.log(job)
    assert entry.text.startswith("the job's files did not arrive")
    assert service.claimable() == [job]


def test_a_404_at_a_workers_first_report_is_a_wrong_address_and_later_an_outage(service):
    answers = iter([404, None, 404])
    report = WorkerReport(version="1", devices=["cpu"], games={}, queues=[])
    with meddling_proxy(service.url, lambda *_: next(answers)) as url, WorkerApi(url, ADMIN) as api:
        with pytest.raises(NotFound):
            api.report("w", report)
        api.report("w", report)
        with pytest.raises(Unavailable):
            api.report("w", report)


@pytest.mark.parametrize("lease_seconds", [0.2])
def test_a_cleared_cache_is_made_again_and_a_broken_one_costs_the_job_nothing(
    service, runner, tmp_path
):
    service.league()
    first, second = (service.client.start("ttt", TrainRequest(steps=100)).id for _ in range(2))
    shutil.rmtree(tmp_path / "cache")
    runner.run_job(first)
    assert service.client.job(first).state == "succeeded"

    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "cache").touch()
    for _ in range(3):
        runner.run_job(second)
    assert "the worker's cache failed" in service.client.log(second)[-1].text
    service.drain()
    assert service.client.job(second).state == "succeeded"


def test_a_child_that_dies_costs_an_attempt_and_leaves_its_cause_and_its_log(service, runner):
    job = service.client.start(service.league(training=ENDLESS), TrainRequest(steps=10**12)).id
    for _ in range(2):
        end(service, job, Crashed(error="earlier"))
    after = run_until_then(
        service, runner, job, lambda: child_of(runner).send_signal(signal.SIGSEGV)
    )
    assert "Segmentation fault; see its log (3 attempts)" in after.error
    assert (after.progress.steps, "Segmentation fault" in service.client.log(job)[0].text) == (0, 1)
