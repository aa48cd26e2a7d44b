"""One learner on several Celery workers. test_replicas.py runs these in a network namespace."""

import signal
from itertools import count

import pytest

from selfplay_league.core.presets import overlaid
from selfplay_league.wire.jobs import EvaluateRequest, TrainRequest
from selfplay_league.wire.leagues import LeagueRequest
from tests.support.namespaces import SeparateFleet
from tests.support.networks import new_checkpoint
from tests.support.service import SMALL
from tests.support.waiting import until

WORKERS = {"ash", "elm"}
FLAGS = ["--cores", 1, "--replica-interface", "replicas"]

_numbers = count()


@pytest.fixture(scope="module")
def separate_fleet(tmp_path_factory):
    with SeparateFleet(tmp_path_factory.mktemp("fleet"), lease=4) as fleet:
        yield fleet


@pytest.fixture
def fleet(separate_fleet):
    """With both workers alive."""
    fleet = separate_fleet
    for name in sorted(WORKERS):
        if name not in fleet.workers or fleet.workers[name].popen.poll() is not None:
            fleet.start_worker(name, *FLAGS)
    yield fleet
    for job in fleet.client.jobs():
        if job.open and job.kind == "train":
            fleet.client.cancel(job.id)
    fleet.await_quiet()


def train(fleet, steps=10**12, step_seconds=120, **training):
    name = f"league{next(_numbers)}"
    training = {"replicas": 2, **training}
    tables = {
        "play": {"step_seconds": step_seconds},
        "training": training,
        "rating": {"placement_matches": 2},
    }
    fleet.client.create_league(LeagueRequest(name=name, **overlaid(SMALL, tables)))
    return fleet.client.start(name, TrainRequest(steps=steps, seed=1))


def learned(fleet, job):
    return [each for each in fleet.client.snapshots(job.league) if each.player == "main"]


def replicas_by_part(fleet, job):
    return [each.values["replicas"] for each in fleet.client.metrics(job.league)]


def in_a_shared_part(fleet, job):
    """The names of the leader's worker and the follower's, once both are seen to be playing."""

    def names():
        before = fleet.client.job(job.id)
        if before.replicas.keys() != WORKERS:
            return None
        now = until(
            lambda: (now := fleet.client.job(job.id)).progress != before.progress and now, "steps"
        )
        log = [each.text for each in fleet.client.log(job.id) if each.attempt == now.attempt]
        if now.attempt == before.attempt and "replicas: 2 of 2" in "".join(log):
            return now.worker, (WORKERS - {now.worker}).pop()
        return None

    return until(names, "a part on both workers", seconds=180)


def replica_processes(fleet, worker):
    """The leader is one of the children of Celery's pool, and a follower of the worker itself."""
    family = fleet.workers[worker].family()
    return [each for each in family if "selfplay_workers.child_main" in each.cmdline()]


def assert_goes_on_and_counts_once(fleet, job, note):
    def noted():
        return any(note in each for each in fleet.client.job(job.id).notes)

    if note:
        until(noted, f"the note {note!r}")
    saves = len(fleet.client.metrics(job.league))
    until(lambda: len(fleet.client.metrics(job.league)) > saves, "another saved part", 180)
    job = fleet.client.cancel(job.id)
    assert job.state == "cancelled"
    steps = [each.steps for each in fleet.client.metrics(job.league)]
    assert steps == sorted(steps)
    assert steps[-1] == job.progress.steps


def test_two_workers_train_one_learner_and_the_same_seed_gives_the_same_weights(fleet):
    digests = []
    for _ in range(2):
        job = fleet.client.wait(train(fleet, 6000, snapshot_every=2000).id)
        assert job.state == "succeeded"
        assert 6000 <= job.progress.steps < 6100
        assert set(replicas_by_part(fleet, job)) == {2}
        snapshots = learned(fleet, job)
        assert [each.parent for each in snapshots] == [None, *(each.id for each in snapshots[:-1])]
        assert snapshots[-1].steps == job.progress.steps
        digests.append([each.digest for each in snapshots])
    assert digests[0] == digests[1]


def test_uploads_are_admitted_and_rated_while_a_part_holds_every_core(fleet, tic_tac_toe):
    job = train(fleet, snapshot_every=10**12, part_seconds=10_000)
    in_a_shared_part(fleet, job)
    attempt = fleet.client.job(job.id).attempt
    assert all(job.id in worker.jobs for worker in fleet.client.workers())
    fleet.client.submit(job.league, "ada", new_checkpoint(tic_tac_toe))
    rated = fleet.client.start(job.league, EvaluateRequest(matches=4, snapshots=["ada", "random"]))
    assert fleet.client.wait(rated.id).state == "succeeded"
    assert fleet.client.job(job.id).attempt == attempt


def test_two_learners_that_each_want_every_worker_both_finish(fleet):
    jobs = [train(fleet, 6000, snapshot_every=1000) for _ in range(2)]
    assert [fleet.client.wait(job.id).state for job in jobs] == ["succeeded"] * 2


def long_part(fleet):
    job = train(fleet, snapshot_every=10**12, part_seconds=10_000, exchange_seconds=60)
    leader, follower = in_a_shared_part(fleet, job)
    fleet.client.retune(job.league, {"training": {"part_seconds": 1, "exchange_seconds": 4}})
    return job, leader, follower


def test_a_pre_empted_follower_has_the_part_saved(fleet):
    job, _, follower = long_part(fleet)
    before = fleet.client.job(job.id).progress.steps
    fleet.workers[follower].signal_all(signal.SIGTERM)
    assert fleet.workers[follower].popen.wait(timeout=60) == 0
    until(lambda: fleet.client.metrics(job.league), "the save")
    assert_goes_on_and_counts_once(fleet, job, note=None)
    shared = [each for each in fleet.client.metrics(job.league) if each.values["replicas"] == 2]
    assert shared[-1].steps >= before


def test_the_job_goes_on_when_a_followers_worker_is_killed(fleet):
    job, _, follower = long_part(fleet)
    fleet.workers[follower].kill()
    assert_goes_on_and_counts_once(fleet, job, "lost touch with a replica")
    assert replicas_by_part(fleet, job)[-1] == 1


def test_the_job_goes_on_when_the_leaders_worker_is_killed(fleet):
    job, leader, follower = long_part(fleet)
    fleet.workers[leader].kill()
    assert_goes_on_and_counts_once(fleet, job, "a replica failed on " + follower)
    assert fleet.client.job(job.id).worker == follower


@pytest.mark.parametrize("role", ["follower", "leader"])
def test_the_job_goes_on_when_a_replica_hangs(fleet, role):
    job = train(fleet, step_seconds=2, snapshot_every=10**12, part_seconds=6, exchange_seconds=10)
    leader, follower = in_a_shared_part(fleet, job)
    for process in replica_processes(fleet, leader if role == "leader" else follower):
        if (process.ppid() == fleet.workers[follower].popen.pid) == (role == "follower"):
            process.suspend()
    assert_goes_on_and_counts_once(fleet, job, "hung" if role == "leader" else "replica")


def test_workers_that_cannot_reach_each_other_still_train(fleet):
    fleet.plug("elm", "replicas", "down")
    job = fleet.client.wait(train(fleet, 3000, snapshot_every=1000, exchange_seconds=2).id)
    fleet.plug("elm", "replicas", "up")
    assert job.state == "succeeded"
    assert set(replicas_by_part(fleet, job)) == {1}
    assert any("did not come in time" in note for note in job.notes)
