"""What goes wrong in a fleet. Each fault strikes while `job` is open, and then passes."""

import errno
import signal
import subprocess
import time
from contextlib import closing, contextmanager

from selfplay_league.wire.jobs import EvaluateRequest
from selfplay_workers.celery_app import CeleryBroker
from tests.support.processes import living
from tests.support.servers import give_up
from tests.support.service import SMALL
from tests.support.waiting import until


def _holder(fleet, job):
    return next((each.name for each in fleet.client.workers() if job in each.jobs), None)


def _freeze_holder(fleet, job):
    """Stop a worker dead in the middle of an attempt at the job."""
    while True:
        name = until(lambda: _holder(fleet, job), "a worker to hold the job")
        fleet.workers[name].signal_all(signal.SIGSTOP)
        time.sleep(0.2)  # a report that was already on its way may still land
        if _holder(fleet, job) == name:
            return name, fleet.client.job(job).attempt
        fleet.workers[name].signal_all(signal.SIGCONT)


def kill_a_worker(fleet, job):
    name, attempt = _freeze_holder(fleet, job)
    fleet.workers[name].kill()
    fleet.start_worker(name)
    until(lambda: fleet.client.job(job).attempt > attempt, "its lease to pass to another")


def freeze_a_worker_past_its_lease(fleet, job):
    name, attempt = _freeze_holder(fleet, job)
    worker = fleet.workers[name]
    abandoned = worker.output().count("attempt abandoned")
    until(lambda: fleet.client.job(job).attempt > attempt, "another worker to take over")
    worker.signal_all(signal.SIGCONT)
    until(lambda: worker.output().count("attempt abandoned") > abandoned, "it to be refused")


@contextmanager
def _frozen(*senders):
    """Each sends a signal to a process. A fault that fails must not leave the fleet frozen."""
    try:
        for send in senders:
            send(signal.SIGSTOP)
        yield
    finally:
        for send in senders:
            send(signal.SIGCONT)


def _give_the_scheduler_work(fleet, job):
    """While workers still count as live, and more than those that were waiting can swallow."""
    league = fleet.client.job(job).league
    for _ in range(len(fleet.workers) + 1):
        fleet.client.start(league, EvaluateRequest(matches=SMALL["rating"]["placement_matches"]))


def wipe_redis(fleet, job):
    # Workers that ask for nothing more leave the next message in Redis, to be lost there.
    with _frozen(*(worker.popen.send_signal for worker in fleet.workers.values())):
        _give_the_scheduler_work(fleet, job)
        with fleet.redis.client() as redis:
            until(lambda: _queued(redis), "a message to lose")
        fleet.redis.restart()


def _queued(redis):
    return redis.llen("train.openspiel") + redis.llen("evaluate.openspiel")


def freeze_redis(fleet, job):
    def timeouts():
        return fleet.api.output().count("the broker is not available")

    before = timeouts()
    with _frozen(fleet.redis.process.signal_all):
        _give_the_scheduler_work(fleet, job)
        until(lambda: timeouts() > before, "a timeout")
        assert fleet.client.job(job).open  # the API goes on answering
        until(lambda: not fleet.live_workers(), "workers that no job can reach to fall silent")
    until(fleet.live_workers, "them to come back")


def restart_the_api(fleet, job):
    watching = fleet.client.watch(job)
    family = fleet.api.family()
    next(watching)
    fleet.api.popen.kill()  # its own processes must go with it
    until(lambda: not living(family), "the API's processes to end")
    next(watching)
    time.sleep(fleet.lease)
    fleet.start_api()


def restart_postgres(fleet, job):
    fleet.postgres.stop()
    time.sleep(fleet.lease)
    fleet.postgres.start()
    fleet.await_api()


def fill_the_file_store(fleet, job):
    def refusals():
        return sum(each.output().count("No space left") for each in fleet.workers.values())

    filler = fleet.folder / "store" / "filler"
    before = refusals()
    with filler.open("wb", buffering=0) as file:

        def full_and_noticed():
            try:
                while True:
                    file.write(bytes(2**16))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
            return refusals() > before

        until(full_and_noticed, "a worker to find the store full")
    time.sleep(fleet.lease)
    filler.unlink()


def deliver_messages_twice(fleet, job):
    with closing(CeleryBroker(fleet.redis.url)) as broker:
        for each in fleet.client.jobs()[-20:]:
            for _ in range(2):
                broker.publish(each.id, f"{each.kind}.openspiel")


FAULTS = [
    kill_a_worker,
    freeze_a_worker_past_its_lease,
    wipe_redis,
    freeze_redis,
    restart_postgres,
    fill_the_file_store,
    deliver_messages_twice,
    restart_the_api,
]


@contextmanager
def small_disk(folder):
    """A file system of 64 MB, which can really be filled."""
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True).returncode:
        give_up("filling the file store needs the right to mount a tmpfs")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)
