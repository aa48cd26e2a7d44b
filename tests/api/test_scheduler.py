import pytest

from selfplay_api.scheduler import Scheduler
from selfplay_api.store.tables import JobRow, OfficeRow, WorkerRow
from selfplay_league.core.device import CPU
from selfplay_league.wire.jobs import EvaluateRequest, TrainRequest
from selfplay_workers.local_pool import LocalPool
from selfplay_workers.presence import describe_worker
from tests.api.quick import QUICK


class Rig:
    """A scheduler whose ticks and clock the test controls, and a broker that keeps every id."""

    def __init__(self, service):
        self.now = 0
        self.ids = []
        self.scheduler = Scheduler(service.storage, self, lambda: self.now)

    def publish(self, job, queue):
        self.ids.append(job)

    def depth(self, queue):
        return len(self.ids)

    def tick(self, seconds=0):
        self.now += seconds
        self.scheduler.tick()

    def take(self):
        taken, self.ids = self.ids, []
        return taken


@pytest.fixture
def rig(service):
    service.league(**QUICK)
    service.api.report("hand", describe_worker([CPU]))
    return Rig(service)


def test_each_part_is_announced_once_and_then_the_league_goes_quiet(service, client, rig):
    job = client.start("ttt", TrainRequest(steps=150)).id
    announced = []
    for _ in range(6):
        rig.tick()
        rig.tick()
        announced.append(rig.take())
        for id in announced[-1]:
            service.run(id)
    assert [sorted(ids) for ids in announced] == [[job], [job, job + 1], [job + 2], [], [], []]


def test_a_lost_message_is_sent_again_but_a_backlog_is_not(service, client, rig):
    jobs = [client.start("ttt", EvaluateRequest()).id for _ in range(3)]
    rig.tick()
    service.age(JobRow.announced_at, 1000)
    rig.tick(3)
    assert rig.take() == jobs
    rig.tick(3)
    assert rig.take() == jobs
    rig.tick(3)
    assert rig.take() == []


def test_a_local_job_keeps_one_turn_when_an_unclaimed_id_looks_lost(service, client, rig):
    jobs = [client.start("ttt", EvaluateRequest()).id for _ in range(3)]
    pool = LocalPool()
    scheduler = Scheduler(service.storage, pool, lambda: rig.now)
    scheduler.tick()
    assert pool._ids.get() == jobs[0]

    service.age(JobRow.announced_at, 1000)
    rig.now += 3
    scheduler.tick()
    assert list(pool._ids.queue) == [jobs[1], jobs[2], jobs[0]]


def test_a_job_is_announced_only_when_a_live_worker_can_run_it(service, client, rig):
    service.age(WorkerRow.live_until, 1000)
    service.api.report("other", describe_worker([CPU], ["train"]))
    job = client.start("ttt", EvaluateRequest()).id
    rig.tick()
    assert rig.take() == []
    assert [(w.name, w.live) for w in client.workers()] == [("hand", False), ("other", True)]
    service.api.report("hand", describe_worker([CPU]))
    rig.tick()
    assert rig.take() == [job]


def test_leases_expire_but_not_before_workers_could_report_after_an_outage(service, client, rig):
    job = client.start("ttt", EvaluateRequest()).id
    service.api.claim(job, "hand")
    service.age(JobRow.lease_ends_at, 1000)
    rig.tick()
    rig.tick(29)
    assert rig.take() == []
    rig.tick(3)
    assert rig.take() == [job]


def test_one_scheduler_acts_and_another_takes_over_when_its_term_lapses(service, client, rig):
    rival = Rig(service)
    rig.tick()
    first = client.start("ttt", EvaluateRequest()).id
    rival.tick()
    rig.tick()
    assert (rig.take(), rival.take()) == ([first], [])

    service.age(OfficeRow.term_ends_at, 1000)
    rival.tick(5)
    second = client.start("ttt", EvaluateRequest()).id
    rig.tick(5)
    rival.tick()
    assert (rig.take(), rival.take()) == ([], [second])
