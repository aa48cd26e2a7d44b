"""A league that trains by search, through the service."""

import pytest
from sqlalchemy import update

from selfplay_api.store.tables import JobRow, LeagueRow
from selfplay_league.checkpoints.checkpoint import read_checkpoint, write_checkpoint
from selfplay_league.core.errors import BadInput
from selfplay_league.wire.jobs import ExploitRequest, TrainRequest
from tests.support import unplaced
from tests.support.networks import new_learner

SEARCHING = {
    "preset": "alphazero",
    "play": {"bots": []},
    "training": {"snapshot_every": 30, "plays": "search-4"},
    "alphazero": {"simulations": 4, "batch": 16, "minibatch": 16},
    "rating": {"placement_matches": 2},
}


def retune(service, **settings):
    return service.client.retune("ttt", settings)


def test_its_snapshots_search_and_meet_the_learner_in_frozen_seats(lite):
    lite.league(**SEARCHING, opponents={"mirror": 0})
    job = lite.client.start("ttt", TrainRequest(steps=60))
    lite.drain()
    assert lite.client.job(job.id).state == "succeeded"
    first = lite.named("main@1")
    assert first.plays == "search-4"
    assert first.frozen_steps > 0
    assert read_checkpoint(lite.client.checkpoint(first.id))[0].plays == "search-4"
    row = next(each for each in lite.client.leaderboard("ttt") if each.name == "main@1")
    assert row.plays == "search-4"
    assert row.matches >= 2


def test_a_killed_worker_loses_only_its_own_part_of_the_buffer(lite):
    unplaced.league(lite, **SEARCHING, opponents={"mirror": 1})
    job = lite.client.start("ttt", TrainRequest(steps=60)).id
    lite.run(job)
    kept = lite.client.metrics("ttt")[-1].values["buffer"]

    lite.perform(lite.api.claim(job, "doomed"))
    with lite.database.write() as session:
        session.execute(update(JobRow).filter_by(id=job).values(lease_ends_at=None))
    known = len(lite.client.metrics("ttt"))
    lite.run(job)
    assert kept > 16
    assert kept < lite.client.metrics("ttt")[known].values["buffer"] <= 60


def test_a_gate_and_an_exploiter_work_with_search(lite):
    training = SEARCHING["training"] | {"snapshot_rule": "gate"}
    lite.league(**SEARCHING | {"training": training}, gate={"max_pairs": 2})
    for _ in range(2):
        lite.client.start("ttt", TrainRequest(steps=20))
        lite.drain()
    exploit = lite.client.start("ttt", ExploitRequest(snapshot="main@1", steps=20, matches=4))
    lite.drain()
    jobs = lite.client.jobs("ttt")
    assert {job.state for job in jobs} == {"succeeded"}
    assert "gate" in {job.kind for job in jobs}
    attacker = lite.client.snapshot(lite.client.job(exploit.id).result.attacker)
    assert attacker.plays == "search-4"


@pytest.mark.parametrize(
    ("league", "reason"),
    [
        ({"game": "openspiel:kuhn_poker"}, "it hides information"),
        ({"game": "openspiel:matrix_rps"}, "its seats move at the same time"),
        ({"game": "gymnasium:CartPole-v1"}, "its states cannot be copied"),
        ({"play": {"roles": {"x": ["player_0"], "o": ["player_1"]}}}, "has the roles x, o"),
        ({"network": {"memory": "gru"}}, "no network with memory"),
    ],
)
def test_another_kind_of_game_is_refused_at_creation_and_at_a_retune(lite, league, reason):
    unplaced.league(lite, "refused", preset="alphazero", **league)
    refused = lite.client.league("refused")
    assert refused.state == "rejected"
    assert reason in refused.reason

    unplaced.league(lite, **league)
    for settings in (
        {"preset": "alphazero"},
        {"training": {"plays": "search-8"}},
        {"learners": {"other": {"training": {"algorithm": "alphazero"}}}},
    ):
        with pytest.raises(BadInput, match=reason):
            retune(lite, **settings)
    assert lite.client.league("ttt").settings.training.algorithm is None


@pytest.mark.parametrize(("game", "searches"), [("tic_tac_toe", True), ("kuhn_poker", False)])
def test_a_league_that_the_first_release_described_goes_by_its_bots(lite, game, searches):
    unplaced.league(lite, game=f"openspiel:{game}")
    with lite.database.write() as session:
        row = session.query(LeagueRow).one()
        row.spec = row.spec.model_copy(update={"searchable": None, "why_unsearchable": None})
    if searches:
        assert retune(lite, preset="alphazero").settings.training.algorithm == "alphazero"
    else:
        with pytest.raises(BadInput, match="it has no `mcts-100`"):
            retune(lite, preset="alphazero")


def test_a_learner_whose_start_has_memory_makes_no_snapshot_that_cannot_search(lite, tic_tac_toe):
    unplaced.league(lite, training={"plays": "search-4"}, rating=SEARCHING["rating"])
    network = new_learner(tic_tac_toe, hidden=(8,), memory="gru").network
    lite.client.submit("ttt", "ada", write_checkpoint(network, tic_tac_toe.spec.name))
    job = lite.client.start("ttt", TrainRequest(steps=50, start="ada@1"))
    unplaced.drain(lite)
    assert "takes no network with memory; this has a gru" in lite.client.job(job.id).error
    assert "main" not in {each.player for each in lite.client.snapshots("ttt")}


def test_its_health_names_no_setting_of_ppo(lite):
    still = SEARCHING["alphazero"] | {"learning_rate": 1e-9}
    lite.league(**SEARCHING | {"alphazero": still}, opponents={"mirror": 1})
    for _ in range(4):
        lite.client.start("ttt", TrainRequest(steps=20))
        lite.drain()
    remedies = {each.kind: each.remedy for each in lite.client.health("ttt")}
    assert "alphazero.learning_rate" in remedies["alike"]
    assert not any("ppo." in remedy for remedy in remedies.values())


def test_a_learner_goes_from_ppo_to_search_and_back(lite):
    unplaced.league(lite, alphazero=SEARCHING["alphazero"], rating=SEARCHING["rating"])
    for settings in (
        {},
        {"preset": "alphazero", "training": {"plays": "search-4"}},
        {"preset": "plain"},
    ):
        retune(lite, **settings)
        lite.client.start("ttt", TrainRequest(steps=20))
        unplaced.drain(lite)
    ways = [each.plays for each in lite.client.snapshots("ttt") if each.player == "main"]
    assert ways == [None, "search-4", None]


def test_another_preset_leaves_a_ppo_leagues_own_way_to_play_alone(lite):
    unplaced.league(lite, training={"plays": "greedy"})
    assert retune(lite, preset="fictitious").settings.training.plays == "greedy"
