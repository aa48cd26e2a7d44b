"""A failure is held against the worker, the snapshot or the job that caused it, and no other."""

import pytest

from selfplay_api.scheduler import Scheduler
from selfplay_api.services.jobs import blame, routing
from selfplay_api.services.leagues import comebacks
from selfplay_api.store.tables import JobRow, SnapshotRow, StrikeRow, WorkerRow
from selfplay_league.core.errors import BadInput, Conflict
from selfplay_league.wire.fleet import WorkerReport
from selfplay_league.wire.jobs import EvaluateRequest, ExploitRequest, GateRequest, TrainRequest
from selfplay_league.wire.work import Crashed, Finish, HandedBack, Refused
from selfplay_workers.jobs import context
from tests.api.quick import FEW
from tests.support.networks import new_checkpoint
from tests.support.servers import on_one_database

QUEUES = ["admit.openspiel", "train.openspiel", "evaluate.openspiel"]
STALE = Refused(error="no plugin network 'Tower'")


def enlist(service, *names, version="2", **fields):
    report = WorkerReport(
        version="1", devices=["cpu"], games={"openspiel": version}, queues=QUEUES, **fields
    )
    for name in names:
        service.api.report(name, report)


def fail(service, job, worker, outcome=STALE):
    claim = service.api.claim(job, worker)
    service.api.finish(job, Finish(attempt=claim.attempt, outcome=outcome))


def is_turned_away(service, job, worker):
    try:
        fail(service, job, worker, HandedBack())
    except Conflict:
        return True
    return False


def evaluation(service, league="ttt"):
    return service.client.start(league, EvaluateRequest(matches=2)).id


def why_set_aside(service):
    return {each.name: each.set_aside for each in service.client.workers() if each.set_aside}


def strike_out(service, league="ttt", worker="stale", by="sound"):
    for _ in range(3):
        job = evaluation(service, league)
        fail(service, job, worker)
        service.run(job, by)
    return job


@pytest.fixture
def checkpoint(tic_tac_toe):
    return new_checkpoint(tic_tac_toe)


@pytest.fixture
def entry(lite, checkpoint):
    """Admitted and rated, in a league whose learners train against it."""
    lite.league(opponents={"players": ["ada"], "mirror": 0}, **FEW)
    lite.client.submit("ttt", "ada", checkpoint)
    lite.drain()
    return lite.named("ada@1")


@pytest.mark.parametrize("outcome", [STALE, Crashed(error="no kernel image is available")])
def test_an_upload_that_fails_on_one_worker_is_admitted_by_another(service, checkpoint, outcome):
    service.league()
    enlist(service, "stale", "sound")
    upload = service.client.submit("ttt", "ada", checkpoint)
    [job] = service.claimable()
    fail(service, job, "stale", outcome)
    assert service.client.job(job).waiting_for == "another worker, since it failed on stale"
    assert is_turned_away(service, job, "stale")
    service.run(job, "sound")
    assert service.client.snapshot(upload.id).state == "active"
    assert f"Note: it failed on stale: {outcome.error}" in service.command("jobs", "log", job)


@pytest.mark.parametrize(("workers", "attempts"), [(1, 1), (2, 2), (6, 3)])
def test_a_bad_upload_is_rejected_after_three_workers_at_most(lite, workers, attempts):
    lite.league()
    names = [f"w{number}" for number in range(workers)]
    enlist(lite, *names)
    upload = lite.client.submit("ttt", "ada", b"no checkpoint")
    [job] = lite.claimable()
    for name in names:
        lite.run(job, name)
    assert (lite.client.job(job).attempt, lite.client.job(job).state) == (attempts, "failed")
    assert lite.client.submit("ttt", "ada", b"no checkpoint").id == upload.id  # it was at fault


def test_many_stale_workers_do_not_outvote_one_that_is_set_up_otherwise(lite):
    job = evaluation(lite, lite.league())
    enlist(lite, "old1", "old2", "old3", version="1")
    enlist(lite, "new")
    fail(lite, job, "old1")
    assert is_turned_away(lite, job, "old2")
    lite.run(job, "new")
    assert lite.client.job(job).state == "succeeded"


def test_a_job_waits_neither_for_a_worker_that_left_nor_for_one_that_never_comes(lite, monkeypatch):
    first, second = evaluation(lite, lite.league()), evaluation(lite)
    enlist(lite, "busy", "leaving")
    for job in (first, second):
        fail(lite, job, "busy")
    monkeypatch.setattr(routing, "PATIENCE_SECONDS", -1)
    for _ in range(blame.MOST_FAILURES - 1):
        fail(lite, first, "busy")
    monkeypatch.undo()
    lite.api.leave("leaving")
    fail(lite, second, "busy")
    assert [lite.client.job(job).error for job in (first, second)] == [STALE.error] * 2


def test_an_upload_that_workers_disagree_on_costs_no_quota_and_can_be_sent_again(lite, checkpoint):
    lite.league()
    enlist(lite, "stale", "small")
    own = lite.http_as(lite.token("submit", league="ttt", player="ada", daily_uploads=1))

    def post():
        return own.post("/v1/leagues/ttt/players/ada/checkpoints", content=checkpoint)

    first = post().json()["id"]
    [job] = lite.claimable()
    fail(lite, job, "small", Refused(error="out of memory", input_at_fault=False))
    fail(lite, job, "stale")
    assert lite.client.snapshot(first).reason == f"out of memory; in another attempt: {STALE.error}"
    assert post().json()["name"] == "ada@2"


def test_an_upload_that_a_lone_stale_worker_rejected_is_checked_again_after_an_upgrade(
    service, checkpoint
):
    service.league()
    enlist(service, "only", version="1")
    own = service.http_as(service.token("submit", league="ttt", player="ada", daily_uploads=1))

    def post():
        return own.post("/v1/leagues/ttt/players/ada/checkpoints", content=checkpoint).json()

    post()
    fail(service, service.claimable()[0], "only")
    assert post()["state"] == "rejected"
    enlist(service, "only", version="2")
    assert post()["name"] == "ada@2"


def test_a_worker_that_fails_what_others_pass_is_set_aside_and_says_why(service):
    service.league()
    enlist(service, "stale", "sound")
    last = strike_out(service)
    assert why_set_aside(service).keys() == {"stale"}
    for shown in (service.command("workers"), service.http.get("/fleet").text):
        assert "stale is set aside" in shown
        assert f"it failed job {last}, which sound passed: no plugin network" in shown

    job = evaluation(service)
    assert is_turned_away(service, job, "stale")
    assert not is_turned_away(service, service.client.start("ttt", TrainRequest()).id, "stale")
    service.api.leave("sound")
    assert is_turned_away(service, job, "stale")
    assert "a worker that is not set aside" in service.client.job(job).waiting_for


@pytest.mark.parametrize("how", ["rested", "restarted", "upgraded"])
def test_a_worker_that_was_set_aside_comes_back(lite, how):
    lite.league()
    enlist(lite, "stale", "sound")
    strike_out(lite)
    enlist(lite, "stale")
    assert why_set_aside(lite)
    if how == "rested":
        lite.age(StrikeRow.created_at, 601)
    if how == "restarted":
        lite.api.leave("stale")
    enlist(lite, "stale", version="3" if how == "upgraded" else "2")
    assert lite.run(evaluation(lite), "stale")

    job = evaluation(lite)  # and its record is clean
    fail(lite, job, "stale")
    lite.run(job, "sound")
    assert why_set_aside(lite) == {}


def test_a_worker_on_trial_again_cannot_fail_a_job_alone_and_rests_for_longer(lite):
    lite.league()
    enlist(lite, "stale", "sound")
    strike_out(lite)
    lite.api.leave("sound")
    lite.age(StrikeRow.created_at, 601)
    job = evaluation(lite)
    fail(lite, job, "stale")
    assert lite.client.job(job).open
    assert "for 20 min" in why_set_aside(lite)["stale"]


def test_with_no_other_worker_one_that_is_set_aside_still_serves_other_leagues(lite):
    enlist(lite, "left", "right")
    first, second = lite.league("first"), lite.league("second")
    jobs = [evaluation(lite, second) for _ in range(3)]
    for job in jobs:
        fail(lite, job, "right")
    for job in jobs:
        lite.run(job, "left")
    lite.api.leave("left")
    assert why_set_aside(lite).keys() == {"right"}
    assert not is_turned_away(lite, evaluation(lite, first), "right")
    assert is_turned_away(lite, evaluation(lite, second), "right")


def test_what_every_worker_fails_sets_none_aside(lite):
    lite.league()
    enlist(lite, "one", "other")
    for _ in range(4):
        job = evaluation(lite)
        fail(lite, job, "one")
        fail(lite, job, "other")
        assert lite.client.job(job).state == "failed"
    assert why_set_aside(lite) == {}


def test_a_gpu_that_a_worker_does_not_offer_is_shown_with_the_reason(lite):
    why = "cuda:0 cannot run a network: the driver is too old"
    enlist(lite, "old", unusable_devices=[why])
    assert f"On old, {why}" in lite.command("workers")
    assert why in lite.http.get("/fleet").text


def test_a_worker_whose_disk_keeps_failing_is_set_aside_and_fails_no_job(lite):
    job = evaluation(lite, lite.league())
    enlist(lite, "full")
    broken = HandedBack(error="the worker's cache failed")
    for _ in range(blame.MOST_FAILURES + 1):
        fail(lite, job, "full", broken)
    enlist(lite, "sound")
    lite.run(job, "sound")
    for job in (evaluation(lite), evaluation(lite)):
        fail(lite, job, "full", broken)
        lite.run(job, "sound")
    assert "the worker's cache failed" in why_set_aside(lite)["full"]


class Queues:
    def __init__(self):
        self.published = []

    def publish(self, job, queue):
        self.published.append(queue)

    def depth(self, queue):
        return self.published.count(queue)


def test_a_job_that_is_turned_away_goes_to_another_workers_own_queue_while_that_lives(service):
    job = evaluation(service, service.league())
    enlist(service, "stale", "sound", has_own_queue=True)
    fail(service, job, "stale")
    assert is_turned_away(service, job, "stale")
    queues, clock = Queues(), [0]
    scheduler = Scheduler(service.storage, queues, lambda: clock[0])

    def much_later():
        service.age(JobRow.announced_at, 100)
        clock[0] += 100
        scheduler.tick()

    much_later()
    much_later()
    assert queues.published == ["worker.sound"]
    service.age(WorkerRow.live_until, 1000)
    enlist(service, "stale", has_own_queue=True)
    much_later()
    assert queues.published == ["worker.sound", "evaluate.openspiel"]


def slow(snapshot):
    return Refused(error="the submission does not load: no answer in 60 s", snapshot=snapshot.id)


def test_an_entry_that_is_slow_to_load_once_loses_nothing(lite, entry):
    job = lite.client.start("ttt", EvaluateRequest(matches=20)).id
    fail(lite, job, "hand", slow(entry))
    lite.drain()
    assert lite.named("ada@1") == entry
    assert any(entry.id in each.lineup for each in lite.client.matches("ttt") if each.job == job)


def test_an_upload_that_is_slow_to_load_once_in_its_trial_is_admitted(lite, checkpoint):
    upload = lite.client.submit(lite.league(), "ada", checkpoint)
    fail(lite, lite.claimable()[0], "hand", slow(upload))
    lite.drain()
    assert lite.client.snapshot(upload.id).state == "active"


def test_an_entry_that_keeps_failing_rests_with_its_file_and_standing(lite, entry, checkpoint):
    def standing():
        return next(row for row in lite.client.leaderboard("ttt") if row.snapshot == entry.id)

    before = standing()
    for rest in (300, 600):
        job = lite.client.start("ttt", EvaluateRequest(matches=20)).id
        for _ in range(2):
            fail(lite, job, "hand", slow(entry))
        lite.drain()
        lite.age(SnapshotRow.back_at, rest - 100)
        comebacks.bring_back(lite.database)
        now = lite.named("ada@1")
        assert (now.state, lite.client.job(job).state) == ("active", "succeeded")
        assert "no answer in 60 s" in now.set_aside
        assert "It is set aside" in lite.http.get(f"/leagues/ttt/snapshots/{entry.id}").text
        assert (standing().matches, standing().mu) == (before.matches, before.mu)
        assert lite.client.checkpoint(entry.id) == checkpoint

        lite.age(SnapshotRow.back_at, 101)
        comebacks.bring_back(lite.database)
        assert lite.named("ada@1") == entry


@on_one_database
def test_a_newcomer_that_is_set_aside_is_placed_when_it_is_back(service, checkpoint):
    upload = service.client.submit(service.league(), "ada", checkpoint)
    service.run(service.claimable()[0])
    [placement] = service.claimable()
    for _ in range(2):
        fail(service, placement, "hand", slow(upload))
    service.drain()
    service.age(SnapshotRow.back_at, 301)
    comebacks.bring_back(service.database)
    service.drain()
    assert {row.name: row.matches for row in service.client.leaderboard("ttt")}["ada@1"] == 8


@pytest.mark.parametrize(
    "request_", [GateRequest(candidate="ada", against="random"), ExploitRequest(snapshot="ada")]
)
def test_a_job_about_a_snapshot_that_cannot_play_fails_with_the_reason(lite, entry, request_):
    job = lite.client.start("ttt", request_).id
    for _ in range(2):
        fail(lite, job, "hand", slow(entry))
    lite.drain()
    assert lite.client.job(job).error.startswith("ada@1 is set aside: it failed in a match")


def test_training_goes_on_without_an_opponent_that_does_not_load(
    lite, entry, checkpoint, monkeypatch
):
    read_member = context.read_member

    def all_but_the_entry(data, *rest):
        if data == checkpoint:
            raise BadInput("no plugin network 'Tower'")
        return read_member(data, *rest)

    monkeypatch.setattr(context, "read_member", all_but_the_entry)
    job = lite.client.start("ttt", TrainRequest(steps=20)).id
    lite.drain()
    assert lite.client.job(job).state == "succeeded"
    assert "ada@1 was set aside" in lite.client.job(job).notes
    assert "ada@1 does not load: no plugin network" in lite.named("ada@1").set_aside
