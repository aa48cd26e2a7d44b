from concurrent.futures import ThreadPoolExecutor

import pytest

from selfplay_api.services.jobs import attempts
from selfplay_api.services.jobs.kinds import evaluate
from selfplay_api.services.leagues import leagues
from selfplay_api.services.rating import ratings
from selfplay_api.store.tables import JobRow
from selfplay_league.core.errors import BadInput, Conflict
from selfplay_league.core.progress import Progress
from selfplay_league.ratings import online
from selfplay_league.wire.jobs import EvaluateRequest, TrainRequest
from selfplay_league.wire.work import Crashed, Finish, HandedBack, Heartbeat
from tests.api.quick import QUICK
from tests.support.ledger import assert_ratings_follow_from_matches
from tests.support.servers import on_one_database


@pytest.fixture
def job(service):
    return service.client.start(service.league(), EvaluateRequest(matches=4)).id


def matches_of(service, job):
    return [match for match in service.client.matches("ttt") if match.job == job]


def lose_lease(service, job):
    service.age(JobRow.lease_ends_at, 1000)
    with service.database.write() as session:
        attempts.expire(session, job)


def end(service, job, outcome, log=""):
    claim = service.api.claim(job, "hand")
    service.api.finish(job, Finish(attempt=claim.attempt, outcome=outcome, log=log))


def test_racing_workers_claim_each_job_once_and_lose_no_rating(service, client):
    service.league()
    jobs = [client.start("ttt", EvaluateRequest(matches=2)).id for _ in range(12)]

    def claim(job):
        try:
            return job, service.api.claim(job, "hand")
        except Conflict:
            return None

    with ThreadPoolExecutor(8) as pool:
        claims = [won for won in pool.map(claim, sorted(jobs * 4)) if won]
        reports = [(job, service.perform(claim)) for job, claim in claims]
        each_twice = [report for report in reports for _ in range(2)]
        list(pool.map(lambda sent: service.api.finish(*sent), each_twice))
    assert [job for job, _ in claims] == jobs
    assert len(client.matches("ttt")) == 8 + 2 * len(jobs)
    assert_ratings_follow_from_matches(client, "ttt")


def test_a_superseded_attempt_gets_409_and_only_its_successor_counts(service, job):
    stale = service.perform(service.api.claim(job, "slow"))
    lose_lease(service, job)
    with pytest.raises(Conflict):
        service.api.finish(job, stale)
    fresh = service.perform(service.api.claim(job, "quick"))
    with pytest.raises(Conflict):
        service.api.heartbeat(job, Heartbeat(attempt=stale.attempt), timeout=30)
    with pytest.raises(Conflict):
        service.api.finish(job, stale)
    service.api.finish(job, fresh)
    assert (stale.attempt, fresh.attempt, len(matches_of(service, job))) == (1, 2, 4)


def test_a_heartbeat_renews_the_lease_and_carries_progress_and_the_log(service, client, job):
    claim = service.api.claim(job, "hand")
    service.age(JobRow.lease_ends_at, 1000)
    beat = Heartbeat(attempt=claim.attempt, progress=Progress(steps=5), log="so far")
    service.api.heartbeat(job, beat, timeout=30)
    service.api.heartbeat(job, Heartbeat(attempt=claim.attempt), timeout=30)
    with service.database.write() as session:
        attempts.expire(session, job)
    assert service.claimable() == []
    assert (client.job(job).progress.steps, client.log(job)[0].text) == (5, "so far")


def test_heartbeats_slow_down_as_the_fleet_grows_but_stay_well_within_the_lease(lite, monkeypatch):
    monkeypatch.setattr(attempts, "_HEARTBEATS_A_SECOND", 0.25)
    lite.league()
    jobs = [lite.client.start("ttt", EvaluateRequest(matches=2)).id for _ in range(3)]
    assert [lite.api.claim(job, "hand").heartbeat_seconds for job in jobs] == [1, 4, 30 / 4]


def test_the_matches_of_a_part_count_as_pending_until_it_ends(service, job):
    def pending():
        with service.database.read() as session:
            field = ratings.contenders(session, leagues.find(session, "ttt"), "player")
            ordered = evaluate.pending_matches(session, leagues.find(session, "ttt"))
        return [ordered[each.id] for each in field]

    claim = service.api.claim(job, "hand")
    assert pending() == [4, 4]
    service.api.finish(job, Finish(attempt=claim.attempt, outcome=HandedBack()))
    assert pending() == [0, 0]


def test_matches_and_ratings_commit_together_or_not_at_all(service, client, job, monkeypatch):
    report, before = service.perform(service.api.claim(job, "hand")), client.leaderboard("ttt")
    rate, calls = online._after_round, []

    def fail_on_the_second_round(*arguments):
        calls.append(1)
        if len(calls) == 2:
            raise BadInput("provoked")
        return rate(*arguments)

    monkeypatch.setattr(online, "_after_round", fail_on_the_second_round)
    with pytest.raises(BadInput, match="provoked"):
        service.api.finish(job, report)
    assert (matches_of(service, job), client.leaderboard("ttt")) == ([], before)
    service.api.finish(job, report)
    assert_ratings_follow_from_matches(client, "ttt")


@on_one_database
def test_an_outcome_must_answer_its_order(service, client, job):
    report = service.perform(service.api.claim(job, "hand"))
    short = report.outcome.model_copy(update={"results": report.outcome.results[1:]})
    with pytest.raises(BadInput, match="whole rounds"):
        service.api.finish(job, report.model_copy(update={"outcome": short}))

    training = client.start("ttt", TrainRequest(steps=100)).id
    trained = service.perform(service.api.claim(training, "hand"))
    with pytest.raises(BadInput, match="of the kind train, not evaluate"):
        service.api.finish(training, report)
    unsent = trained.outcome.model_copy(update={"checkpoint": "0" * 64})
    with pytest.raises(BadInput, match="was not uploaded"):
        service.api.finish(training, trained.model_copy(update={"outcome": unsent}))


def test_a_job_that_keeps_crashing_stops_with_its_logs(service, client, job):
    for number in range(3):
        end(service, job, Crashed(error="boom"), log=f"traceback {number}")
    assert (client.job(job).state, client.job(job).error) == ("failed", "boom (3 attempts)")
    assert [entry.text for entry in client.log(job)] == [f"traceback {n}" for n in range(3)]


@on_one_database
def test_crashes_are_forgiven_by_a_finished_part_and_handing_back_is_none(service, client):
    job = client.start(service.league(**QUICK), TrainRequest(steps=150)).id
    for _ in range(2):
        for outcome in [Crashed(error="boom")] * 2 + [HandedBack()] * 3:
            end(service, job, outcome)
        service.run(job)
    assert client.job(job).state == "succeeded"


def test_a_job_that_keeps_taking_its_worker_down_stops_too(service, client, job):
    for _ in range(attempts.MOST_LOST_LEASES):
        service.api.claim(job, "hand")
        lose_lease(service, job)
    assert client.job(job).error == "its worker fell silent in 10 attempts in a row"


def test_lost_leases_are_forgiven_by_a_finished_part(lite, monkeypatch):
    monkeypatch.setattr(attempts, "MOST_LOST_LEASES", 2)
    lite.league(training={"part_seconds": 1e-9})
    job = lite.client.start("ttt", EvaluateRequest(matches=4)).id
    for _ in range(2):
        lite.api.claim(job, "pre-empted")
        lose_lease(lite, job)
        lite.run(job)
    assert lite.client.job(job).state == "succeeded"
