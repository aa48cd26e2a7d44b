"""A real leader and real followers, on one worker."""

import threading
from contextlib import closing

import pytest

from selfplay_api.config import Config
from selfplay_league.core.device import CPU
from selfplay_league.wire.fleet import WorkerReport
from selfplay_league.wire.jobs import TrainRequest
from selfplay_workers.cache import Cache
from selfplay_workers.followers import FollowerSetup, following_invitations
from selfplay_workers.replica_room import replica_room
from selfplay_workers.runner import Runner
from selfplay_workers.stop import Stop
from tests.support.service import Service
from tests.support.waiting import until

ENDLESS = {"snapshot_every": 10**12, "part_seconds": 10_000}


@pytest.fixture
def service(tmp_path):
    with Service(Config(tmp_path / "data")) as service:
        yield service


def lead_until_then(service, job, cores, folder, act):
    """Run one part, and `act` on the worker's `Stop` once the part has reported progress."""
    room = replica_room([CPU], cores)
    report = WorkerReport(version="1", devices=["cpu"], games={}, queues=[])
    service.api.report("ash", room.added_to(report))
    stop = Stop(grace=60)

    def interfere():
        try:
            until(lambda: service.client.job(job).progress.steps, "progress", seconds=120)
        finally:
            act(stop)

    thread = threading.Thread(target=interfere)
    thread.start()
    with (
        following_invitations(service.api, FollowerSetup("ash", room, {}, folder, 10**6, stop)),
        closing(Runner(service.api, "ash", CPU, Cache(folder, 10**6), stop)) as runner,
    ):
        runner.run_job(job)
    thread.join()
    service.api.leave("ash")


def test_a_stopped_worker_saves_its_part_however_far_off_the_next_exchange_is(service, tmp_path):
    training = ENDLESS | {"replicas": 3, "exchange_every": 1000}
    league = service.league(training=training, ppo={"batch": 10_000, "minibatch": 10_000})
    job = service.client.start(league, TrainRequest(steps=10**12)).id
    lead_until_then(service, job, 3, tmp_path, Stop.ask)
    assert service.client.metrics(league)[-1].values["replicas"] == 3
    assert service.client.job(job).notes == []


def test_a_cancel_is_not_logged_as_a_replicas_failure(service, tmp_path, caplog):
    league = service.league(training=ENDLESS | {"replicas": 2})
    job = service.client.start(league, TrainRequest(steps=10**12)).id
    lead_until_then(service, job, 2, tmp_path, lambda _: service.client.cancel(job))
    assert "replicas: 2 of 2" in service.client.log(job)[0].text
    assert "a replica failed" not in caplog.text
