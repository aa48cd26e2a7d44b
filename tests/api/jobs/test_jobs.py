import pytest

from selfplay_league.core.errors import Conflict
from selfplay_league.wire.fleet import WorkerReport
from selfplay_league.wire.jobs import EvaluateRequest, TrainRequest
from selfplay_league.wire.work import Heartbeat
from tests.api.quick import FEW, QUICK
from tests.support.ledger import assert_ratings_follow_from_matches
from tests.support.servers import on_one_database


def test_a_train_job_runs_in_parts_and_every_snapshot_is_placed(service, client):
    service.league(training={"snapshot_every": 200, "copies": 8}, opponents={"mirror": 0})
    job = client.start("ttt", TrainRequest(steps=700, seed=1))
    first = service.run(job.id)
    between = client.job(job.id)
    second = service.run(job.id)
    assert (between.state, between.progress.fraction) == ("running", between.progress.steps / 700)
    assert first.order.learner is None
    assert [each.name for each in first.order.opponents] == ["random"]
    assert second.order.learner
    assert second.order.done == between.progress
    assert [each.name for each in second.order.opponents] == ["main@1"]

    service.drain()
    job = client.job(job.id)
    own = [each for each in client.snapshots("ttt") if each.player == "main"]
    assert (job.state, job.snapshot, job.progress.steps) == ("succeeded", own[-1].id, own[-1].steps)
    assert [each.steps // 100 for each in own] == [2, 4, 6, 7]
    assert len({each.digest for each in own}) == 4
    assert [each.frozen_steps > each.frozen_seats > 0 for each in own] == [True] * 3 + [False]
    assert all(row.matches >= 8 for row in client.leaderboard("ttt"))
    assert_ratings_follow_from_matches(client, "ttt")


def test_a_learner_trains_in_one_job_at_a_time_and_goes_on_from_the_last(service, client):
    service.league(**QUICK)
    first, second, other = (
        client.start("ttt", TrainRequest(steps=20, player=name)) for name in ("a", "a", "b")
    )
    assert service.claimable() == [first.id, other.id]
    assert service.run(second.id) is None
    service.drain()
    assert service.named("a@2").steps == sum(
        client.job(j.id).progress.steps for j in (first, second)
    )


@on_one_database
def test_the_same_seed_trains_the_same_snapshots(service, client):
    for name in ("one", "two"):
        client.start(service.league(name, **QUICK), TrainRequest(steps=150, seed=3))
    service.drain()
    assert service.named("main@2", "one").digest == service.named("main@2", "two").digest


@on_one_database
def test_evaluation_rotates_seats_within_each_round(service, client):
    service.league(play={"bots": ["mcts-2"]})
    job = client.start("ttt", EvaluateRequest(matches=119))
    service.drain()
    matches = [match for match in client.matches("ttt") if match.job == job.id]
    assert (len(matches), client.job(job.id).attempt) == (120, 2)
    for first, second in zip(matches[::2], matches[1::2], strict=True):
        assert (first.round, first.seed) == (second.round, second.seed)
        assert first.lineup == second.lineup[::-1] != second.lineup
    assert len({match.seed for match in matches}) == 60


def test_an_evaluations_parts_grow_with_what_it_has_played(lite):
    lite.league(game="openspiel:kuhn_poker")
    lite.client.start("ttt", TrainRequest(steps=100))
    lite.drain()
    job = lite.client.start("ttt", EvaluateRequest(matches=700)).id
    assert [len(lite.run(job).order.rounds) for _ in range(4)] == [50, 50, 100, 150]


@pytest.mark.parametrize(
    ("game", "options"), [("catch", {}), ("tiny_hanabi", {}), ("kuhn_poker", {"players": 3})]
)
def test_solo_cooperative_and_three_seat_games_train_and_are_rated(lite, game, options):
    lite.league(game=f"openspiel:{game}", options=options, **QUICK)
    lite.client.start("ttt", TrainRequest(steps=150, seed=0))
    lite.drain()
    assert {job.state for job in lite.client.jobs()} == {"succeeded"}
    assert_ratings_follow_from_matches(lite.client, "ttt")


@on_one_database
def test_evaluating_a_league_of_one_says_what_is_missing(service, client):
    job = client.start(service.league(game="openspiel:kuhn_poker"), EvaluateRequest())
    service.drain()
    assert "needs two active snapshots" in client.job(job.id).error


def test_a_cancelled_job_refuses_its_worker_and_keeps_its_last_save(service, client):
    job = client.start(service.league(**QUICK), TrainRequest(steps=10_000))
    service.run(job.id)
    saved = client.job(job.id).progress
    claim = service.api.claim(job.id, "hand")
    report = service.perform(claim)
    assert client.cancel(job.id).state == client.cancel(job.id).state == "cancelled"
    with pytest.raises(Conflict, match="was cancelled"):
        service.api.heartbeat(job.id, Heartbeat(attempt=claim.attempt), timeout=30)
    with pytest.raises(Conflict, match="was cancelled"):
        service.api.finish(job.id, report)
    assert client.job(job.id).progress == saved
    with pytest.raises(Conflict, match="already succeeded"):
        client.cancel(1)


def test_a_waiting_job_says_what_for(service, client):
    def waits(job):
        return client.job(job.id).waiting_for

    def report(*queues):
        games = {"openspiel": "2"}
        service.api.report("w", WorkerReport(version="1", devices=[], games=games, queues=queues))

    service.league(training={"needs_gpu": True})
    first, second = (client.start("ttt", TrainRequest()) for _ in range(2))
    report("train.openspiel")
    assert waits(first).startswith("a worker that has openspiel and a GPU")
    report("train.openspiel.gpu")
    assert (waits(first), waits(second)) == ("a free worker", f"the end of train job {first.id}")
    service.api.claim(first.id, "w")
    assert waits(first) is None
    assert [(worker.name, worker.jobs) for worker in client.workers()] == [("w", [first.id])]


@on_one_database
def test_a_worker_that_is_out_of_time_plays_one_round_and_the_job_goes_on(service, client):
    service.league(training={"part_seconds": 1e-9})
    job = client.start("ttt", EvaluateRequest(matches=6)).id
    service.run(job)
    assert (client.job(job).state, client.job(job).progress.matches) == ("running", 2)
    service.drain()
    assert (client.job(job).attempt, client.job(job).progress.matches) == (3, 6)
    assert_ratings_follow_from_matches(client, "ttt")


@on_one_database
def test_a_job_that_lacks_a_library_or_a_plugin_says_how_to_get_it(service, client):
    service.api.report("w", WorkerReport(version="1", devices=[], games={}, queues=[]))
    service.create(game="pettingzoo:mpe2/simple_tag_v4", plugin="mine")
    assert "mpe2 (`pip install mpe2`" in client.job(1).waiting_for
    assert "the plugin mine (start it with --plugin)" in client.job(1).waiting_for


@on_one_database
def test_metrics_are_kept_by_learner_and_job_and_name_the_snapshots(service, client):
    service.league(play={"bots": []}, ppo={"batch": 32, "minibatch": 32}, **QUICK)
    jobs = [client.start("ttt", TrainRequest(steps=150, player=name)).id for name in "aab"]
    service.drain()
    own = client.metrics("ttt", player="a")
    assert [m.steps for m in own] == sorted({m.steps for m in own})
    assert [m for m in own if m.job == jobs[1]] == client.metrics("ttt", job=jobs[1])
    assert client.metrics("ttt", player="a", after=own[2].id) == own[3:]
    measured = {name for each in own for name in each.values}
    assert {"return", "entropy", "policy_loss", "steps_per_second"} <= measured
    taken = [(each.id, each.steps) for each in client.snapshots("ttt") if each.player == "a"]
    assert [(m.snapshot, m.steps) for m in own if m.snapshot] == taken


@on_one_database
def test_a_part_of_a_large_field_seats_only_so_many(service, client, monkeypatch):
    def rounds_in_a_part(most_seated):
        monkeypatch.setattr("selfplay_api.services.jobs.rounds._MOST_SEATED", most_seated)
        job = client.start("ttt", EvaluateRequest(matches=1000))
        return len(service.api.claim(job.id, "hand").order.rounds)

    service.league(play={"bots": ["mcts-2", "mcts-3"]}, **FEW)
    assert rounds_in_a_part(most_seated=200) == 50
    assert rounds_in_a_part(most_seated=2) == 1
