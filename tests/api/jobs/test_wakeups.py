"""Nothing polls: a commit wakes whoever waits on it, and on Postgres in every process."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from selfplay_api.services.jobs import queueing
from selfplay_api.store.database import JOBS_READY, Database, wake
from selfplay_api.store.relay import relaying
from selfplay_api.store.tables import WorkerRow
from selfplay_league.wire.fleet import WorkerReport
from tests.support.waiting import until


def test_a_reader_that_waits_is_answered_by_the_jobs_end_or_else_by_the_clock(lite):
    lite.create()
    assert lite.client.job(1, wait=0.01).state == "queued"
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(lite.client.job, 1, wait=30)
        until(lambda: queueing.end_of(1) in dict(lite.database._waiters.copy()), "it to wait")
        lite.client.cancel(1)
        assert answer.result(timeout=25).state == "cancelled"


def test_a_worker_wakes_the_scheduler_when_it_arrives_and_not_with_each_report(lite):
    def wakes():
        woken = threading.Event()
        with lite.database.waiting_on(JOBS_READY, woken.set):
            lite.api.report("w", WorkerReport(version="1", devices=[], games={}, queues=[]))
        return woken.is_set()

    assert [wakes(), wakes()] == [True, False]
    lite.age(WorkerRow.live_until, 1000)
    assert wakes()


def test_another_process_hears_of_a_commit_and_not_of_a_rollback(postgres):
    url, committed, undone = postgres.new_database(), threading.Event(), threading.Event()

    def commit():
        with writer.write() as session:
            wake(session, "committed")
        return committed.wait(0.1)

    def undo():
        with writer.write() as session:
            wake(session, "undone")
            raise ZeroDivisionError

    with (
        closing(Database(url)) as writer,
        closing(Database(url)) as other,
        relaying(other),
        other.waiting_on("committed", committed.set),
        other.waiting_on("undone", undone.set),
    ):
        until(commit, "the relay")
        with pytest.raises(ZeroDivisionError):
            undo()
        committed.clear()
        until(commit, "the next wake-up")
        assert not undone.is_set()


def test_a_worker_waits_a_whole_lease_for_the_answer_to_its_report(lite):
    """Giving up and sending it again kept a server of 200 workers overloaded."""
    sent = []
    lite.api._http.event_hooks["request"].append(sent.append)
    told = lite.api.report("w", WorkerReport(version="1", devices=[], games={}, queues=[]))
    assert sent[0].extensions["timeout"]["read"] >= told.live_seconds
