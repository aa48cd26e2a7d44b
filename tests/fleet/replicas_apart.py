"""One learner on several Celery workers. test_replicas.py runs these in a network namespace.

A replica that is ended takes seconds to start again, so the tests that end the most come last.
"""

import signal
from itertools import count
from typing import NamedTuple

import pytest

from selfplay_league.core.presets import overlaid
from selfplay_league.games.game import open_game
from selfplay_league.wire.jobs import EvaluateRequest, Job, TrainRequest
from selfplay_league.wire.leagues import LeagueRequest
from tests.support.namespaces import SeparateFleet
from tests.support.networks import new_checkpoint
from tests.support.processes import living
from tests.support.service import SMALL
from tests.support.waiting import until

WORKERS = {"ash", "elm"}
FLAGS = ["--cores", 1, "--replica-interface", "replicas"]
ENDLESS = 10**12
SHORT_PART_SECONDS = 0.2

_numbers = count()


class SharedPart(NamedTuple):
    job: Job
    leader: str  # the names of their workers
    follower: str


@pytest.fixture(scope="module")
def separate_fleet(tmp_path_factory):
    with SeparateFleet(tmp_path_factory.mktemp("fleet"), lease=4) as fleet:
        yield fleet


@pytest.fixture(scope="class")
def fleet(separate_fleet):
    """With both workers alive. A test that is in no class has this to itself."""
    fleet = separate_fleet
    for name in sorted(WORKERS - fleet.running_workers()):
        fleet.start_worker(name, *FLAGS)
    until(lambda: fleet.live_workers() == WORKERS, "both workers")
    yield fleet
    for job in fleet.client.jobs():
        if job.open and job.kind == "train":
            fleet.client.cancel(job.id)
    fleet.await_quiet()


@pytest.fixture(scope="class")
def long_part(fleet):
    """The parts after it are short, and soon give up on a replica that does not come."""
    job = train(fleet, ENDLESS, snapshot_every=ENDLESS, part_seconds=10_000)
    part = in_a_shared_part(fleet, job)
    retune(fleet, job, part_seconds=SHORT_PART_SECONDS, exchange_seconds=1)
    return part


def train(fleet, steps, **training):
    name = f"league{next(_numbers)}"
    tables = {"training": {"replicas": 2, **training}, "rating": {"placement_matches": 2}}
    fleet.client.create_league(LeagueRequest(name=name, **overlaid(SMALL, tables)))
    return fleet.client.start(name, TrainRequest(steps=steps, seed=1))


def retune(fleet, job, step_seconds=120, **training):
    fleet.client.retune(job.league, {"play": {"step_seconds": step_seconds}, "training": training})


def learned(fleet, job):
    return [each for each in fleet.client.snapshots(job.league) if each.player == "main"]


def replicas_by_part(fleet, job):
    return [each.values["replicas"] for each in fleet.client.metrics(job.league)]


def in_a_shared_part(fleet, job, after_attempt=0):
    """Once both replicas are seen to be playing."""

    def shared_part():
        before = fleet.client.job(job.id)
        if before.attempt <= after_attempt or before.replicas.keys() != WORKERS:
            return None
        now = until(
            lambda: (now := fleet.client.job(job.id)).progress != before.progress and now, "steps"
        )
        log = [each.text for each in fleet.client.log(job.id) if each.attempt == now.attempt]
        if now.attempt == before.attempt and now.replicas and "replicas: 2 of 2" in "".join(log):
            return SharedPart(now, now.worker, (WORKERS - {now.worker}).pop())
        return None

    return until(shared_part, "a part on both workers", seconds=180)


def in_an_impatient_part(fleet):
    """It has no time for a replica to start, so each worker has first led and followed."""
    job = train(fleet, ENDLESS, snapshot_every=ENDLESS, part_seconds=SHORT_PART_SECONDS)
    until(lambda: {each.worker for each in fleet.client.log(job.id)} == WORKERS, "both to lead")
    retune(fleet, job, step_seconds=2, part_seconds=30, exchange_seconds=2)
    return in_a_shared_part(fleet, job, after_attempt=fleet.client.job(job.id).attempt)


def replica_process(worker, role):
    """A leader is a child of Celery's pool, and a follower of the worker itself."""
    family = living(worker.family())
    children = [each for each in family if "selfplay_workers.child_main" in each.cmdline()]
    followers = [each for each in children if each.ppid() == worker.popen.pid]
    candidates = followers if role == "follower" else set(children) - set(followers)
    return max(candidates, key=lambda each: each.cpu_percent(interval=0.1))  # a spare one is idle


def await_note(fleet, job, note):
    until(lambda: any(note in each for each in fleet.client.job(job.id).notes), repr(note))


def assert_goes_on_and_counts_once(fleet, job):
    client = fleet.client
    saves = len(client.metrics(job.league))
    until(lambda: len(client.metrics(job.league)) > saves, "another saved part", 180)
    client.pause(job.league)  # a cancel in the middle of a part would end its replicas
    until(lambda: not client.job(job.id).replicas, "the last part's end")
    job = client.cancel(job.id)
    assert job.state == "cancelled"
    steps = [each.steps for each in client.metrics(job.league)]
    assert steps == sorted(steps)
    assert steps[-1] == job.progress.steps


def test_two_workers_train_one_learner_and_the_same_seed_gives_the_same_weights(fleet):
    digests = []
    for _ in range(2):
        job = fleet.client.wait(train(fleet, 3000, snapshot_every=1000).id)
        assert job.state == "succeeded"
        assert 3000 <= job.progress.steps < 3100
        assert set(replicas_by_part(fleet, job)) == {2}
        snapshots = learned(fleet, job)
        assert [each.parent for each in snapshots] == [None, *(each.id for each in snapshots[:-1])]
        assert snapshots[-1].steps == job.progress.steps
        digests.append([each.digest for each in snapshots])
    assert digests[0] == digests[1]


def test_two_learners_that_each_want_every_worker_both_finish(fleet):
    jobs = [train(fleet, 2000, snapshot_every=500) for _ in range(2)]
    assert [fleet.client.wait(job.id).state for job in jobs] == ["succeeded"] * 2


def test_workers_that_cannot_reach_each_other_still_train(fleet):
    fleet.plug("elm", "replicas", "down")
    job = fleet.client.wait(train(fleet, 1000, exchange_seconds=1).id)
    fleet.plug("elm", "replicas", "up")
    assert job.state == "succeeded"
    assert set(replicas_by_part(fleet, job)) == {1}
    assert any("did not come in time" in note for note in job.notes)


@pytest.mark.parametrize(("role", "note"), [("follower", "replica"), ("leader", "hung")])
def test_the_job_goes_on_when_a_replica_hangs(fleet, role, note):
    part = in_an_impatient_part(fleet)
    replica_process(fleet.workers[getattr(part, role)], role).suspend()
    retune(fleet, part.job, part_seconds=SHORT_PART_SECONDS, exchange_seconds=120)
    await_note(fleet, part.job, note)
    assert_goes_on_and_counts_once(fleet, part.job)


class TestOneLongPart:
    def test_uploads_are_admitted_and_rated_while_it_holds_every_core(self, fleet, long_part):
        client = fleet.client
        job = long_part.job
        assert all(job.id in worker.jobs for worker in client.workers())
        client.submit(job.league, "ada", new_checkpoint(open_game(SMALL["game"])))
        rated = client.start(job.league, EvaluateRequest(matches=4, snapshots=["ada", "random"]))
        assert client.wait(rated.id).state == "succeeded"
        assert client.job(job.id).attempt == job.attempt

    def test_a_pre_empted_follower_has_it_saved(self, fleet, long_part):
        job = fleet.client.job(long_part.job.id)
        follower = fleet.workers[long_part.follower]
        follower.signal_all(signal.SIGTERM)
        assert follower.popen.wait(timeout=60) == 0
        until(lambda: fleet.client.metrics(job.league), "the save")
        assert_goes_on_and_counts_once(fleet, job)
        shared = [each for each in fleet.client.metrics(job.league) if each.values["replicas"] == 2]
        assert shared[-1].steps >= job.progress.steps


def test_the_job_goes_on_when_a_followers_worker_is_killed(fleet, long_part):
    job, _, follower = long_part
    fleet.workers[follower].kill()
    await_note(fleet, job, "lost touch with a replica")
    assert_goes_on_and_counts_once(fleet, job)
    assert replicas_by_part(fleet, job)[-1] == 1


def test_the_job_goes_on_when_the_leaders_worker_is_killed(fleet, long_part):
    job, leader, follower = long_part
    fleet.workers[leader].kill()
    await_note(fleet, job, f"a replica failed on {follower}")
    assert_goes_on_and_counts_once(fleet, job)
    assert fleet.client.job(job.id).worker == follower
