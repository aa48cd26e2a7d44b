"""A worker of release 0.1.0 gets the parts that it can run, and no others."""

import pytest

from selfplay_api.store.tables import JobRow
from selfplay_league.checkpoints.checkpoint import write_checkpoint, write_state_dict
from selfplay_league.checkpoints.onnx_export.writing import write_onnx
from selfplay_league.checkpoints.uploads.options import UploadOptions
from selfplay_league.core.device import CPU
from selfplay_league.core.errors import BadInput
from selfplay_league.core.plugins import Plugin
from selfplay_league.training.algorithms import built_in_algorithms
from selfplay_league.wire.fleet import WorkerReport
from selfplay_league.wire.jobs import EvaluateRequest, ExploitRequest, ReplayRequest, TrainRequest
from selfplay_league.wire.leagues import LeagueRequest
from selfplay_workers.presence import describe_worker
from tests.league.networks.test_masks import no_centre
from tests.support.networks import new_checkpoint, new_learner
from tests.support.nmmo import TINY

NEWER_ALGORITHMS = [{"algorithm": name} for name in built_in_algorithms() if name != "ppo"]
FEW = {"rating": {"placement_matches": 2}, "alphazero": {"simulations": 2}}


def old_worker_gets(service, job):
    """It claims as 0.1.0 does, and hands back what it gets."""
    answer = service.http.post(f"/v1/jobs/{job}/claim", json={"worker": "old"})
    if answer.status_code == 200:
        finish = {"attempt": answer.json()["attempt"], "outcome": {"kind": "handed back"}}
        service.http.post(f"/v1/jobs/{job}/finish", json=finish).raise_for_status()
        return True
    assert answer.status_code == 409
    return False


def queue_of(service, job):
    with service.database.read() as session:
        return session.get(JobRow, job).queue


def retune(service, **settings):
    service.client.retune("ttt", settings)


def start(service, request):
    return service.client.start("ttt", request).id


@pytest.mark.parametrize(
    "training",
    [{"plays": "greedy"}, *NEWER_ALGORITHMS],
)
def test_newer_ways_to_train_wait_in_a_queue_that_only_newer_workers_serve(lite, training):
    lite.create(learners={"main": {"training": training}}, **FEW)
    assert not old_worker_gets(lite, lite.claimable()[0])
    lite.drain()

    job = start(lite, TrainRequest(steps=50))
    assert not old_worker_gets(lite, job)
    assert not old_worker_gets(lite, job)  # as when its id had been delivered twice
    assert queue_of(lite, job) == "train.openspiel.g2"
    old = WorkerReport(version="0.1.0", devices=["cpu"], games={}, queues=["train.openspiel"])
    lite.api.report("old", old)
    assert "a release after 0.1.0" in lite.client.job(job).waiting_for
    assert old_worker_gets(lite, start(lite, TrainRequest(steps=50, player="other")))
    lite.drain()
    assert lite.client.job(job).state == "succeeded"


def test_a_worker_serves_the_queues_of_both_generations():
    assert {"train.openspiel", "train.openspiel.g2"} <= set(describe_worker([CPU]).queues)


def test_a_retune_gives_a_waiting_job_back_unless_its_learner_was_saved_by_search(lite):
    lite.league(training={"algorithm": "alphazero"}, **FEW)
    start(lite, TrainRequest(steps=50))
    lite.drain()
    saved = start(lite, TrainRequest(steps=50))
    fresh = start(lite, TrainRequest(steps=50, player="other"))
    assert not old_worker_gets(lite, fresh)
    retune(lite, training={"algorithm": "ppo"})
    assert old_worker_gets(lite, fresh)
    assert not old_worker_gets(lite, saved)


def test_only_the_parts_that_read_a_newer_snapshot_are_kept_from_it(lite, tic_tac_toe):
    lite.league(**FEW)
    ada = lite.client.submit("ttt", "ada", new_checkpoint(tic_tac_toe))
    assert old_worker_gets(lite, lite.claimable()[0])
    lite.drain()
    lite.client.enter_variant(ada.id, "greedy", "bob")
    assert not old_worker_gets(lite, lite.claimable()[0])
    lite.drain()

    for name, is_old in (("ada@1", True), ("bob@1", False)):
        for request in (
            EvaluateRequest(snapshots=[name, "random"], matches=2),
            ExploitRequest(snapshot=name, steps=50),
            TrainRequest(steps=50, player=f"from-{name[:3]}", start=name),
        ):
            assert old_worker_gets(lite, start(lite, request)) == is_old, request


@pytest.mark.parametrize("write", [write_checkpoint, write_state_dict])
def test_it_is_not_asked_to_judge_an_upload_that_it_cannot_read(lite, tic_tac_toe, write):
    lite.league(**FEW)
    network = new_learner(tic_tac_toe, hidden=(8,)).network
    network.plays = "greedy"
    lite.client.submit("ttt", "ada", write(network, tic_tac_toe.spec.name))
    [job] = lite.claimable()
    retune(lite, ppo={"clip": 0.1})
    assert not old_worker_gets(lite, job)


def test_it_neither_judges_nor_plays_one_of_our_onnx_exports(lite, tic_tac_toe):
    lite.league(**FEW)
    network = new_learner(tic_tac_toe, hidden=(8,)).network
    lite.client.submit("ttt", "ada", write_onnx(network, tic_tac_toe.spec.name))
    assert not old_worker_gets(lite, lite.claimable()[0])
    lite.drain()
    request = EvaluateRequest(snapshots=["ada@1", "random"], matches=2)
    assert not old_worker_gets(lite, start(lite, request))


def test_it_is_not_given_an_upload_option_that_it_would_pass_over(lite, tic_tac_toe):
    lite.league(**FEW)
    options = UploadOptions(ignore="spare")
    lite.client.submit("ttt", "ada", new_checkpoint(tic_tac_toe), options=options)
    assert not old_worker_gets(lite, lite.claimable()[0])


@pytest.mark.parametrize(
    ("bank_seconds", "strict_trial", "is_old"),
    [(0, False, True), (5, False, False), (0, True, False)],
)
def test_it_plays_source_only_by_the_rules_that_it_knows(lite, bank_seconds, strict_trial, is_old):
    rules = {"source": True, "bank_seconds": bank_seconds, "strict_trial": strict_trial}
    lite.league(submissions=rules, **FEW)
    assert old_worker_gets(lite, start(lite, EvaluateRequest(matches=2))) == is_old


@pytest.mark.parametrize(
    ("bots", "is_known"), [(["mcts-3"], False), (["mcts-100"], True), ([], True)]
)
def test_chosen_bots_are_made_and_seated_only_by_workers_that_know_them(lite, bots, is_known):
    lite.create(play={"bots": bots}, **FEW)
    assert not old_worker_gets(lite, lite.claimable()[0])
    lite.drain()
    assert [each.name for each in lite.client.snapshots("ttt")] == ["random", *bots]
    job = start(lite, TrainRequest(steps=50))
    assert old_worker_gets(lite, job) == is_known
    lite.drain()
    assert {each.state for each in lite.client.jobs("ttt")} == {"succeeded"}


@pytest.mark.parametrize("weight", [0, 0.1])
def test_only_newer_workers_give_the_bonus_for_signalling(lite, weight):
    roles = {"a": ["player_0"], "b": ["player_1"]}
    ppo = {"signalling_weight": weight}
    lite.league(game="openspiel:tiny_hanabi", play={"roles": roles}, ppo=ppo)
    assert old_worker_gets(lite, start(lite, TrainRequest(steps=50, role="a"))) == (not weight)


def test_a_masked_snapshot_and_whatever_starts_from_it_are_kept_from_it(lite):
    lite.plugin = Plugin()
    lite.plugin.mask(no_centre)
    lite.league(plugin="mine", learners={"main": {"network": {"masks": ["no_centre"]}}}, **FEW)
    for request in (
        TrainRequest(steps=50),
        TrainRequest(steps=50, player="fork", start="main"),
        TrainRequest(steps=50, player="fork"),
        EvaluateRequest(snapshots=["fork@1", "random"], matches=2),
    ):
        job = start(lite, request)
        assert not old_worker_gets(lite, job), request
        lite.drain()
        assert lite.client.job(job).state == "succeeded"


def test_it_is_not_given_a_game_with_an_option_that_it_would_refuse(lite):
    lite.create(game="nmmo:small", options={"Gold_Bonus": 0.01})
    assert not old_worker_gets(lite, lite.claimable()[0])


@pytest.mark.parametrize("is_old", [True, False])
def test_it_plays_no_match_on_held_out_maps_and_its_own_leagues_have_none(lite, is_old):
    file = {"name": "ttt", "game": "nmmo:small", "options": TINY, **FEW}
    sent = LeagueRequest(**file).model_dump(mode="json")
    if is_old:
        del sent["play"]["held_out_maps"]
    lite.http.post("/v1/leagues", json=sent).raise_for_status()
    lite.drain()
    kept = lite.client.retune("ttt", {}, replace=True).settings.play
    assert kept.held_out_maps != is_old
    with pytest.raises(BadInput, match=r"play\.held_out_maps cannot change"):
        retune(lite, play={"held_out_maps": is_old})

    replay = start(lite, ReplayRequest(match=lite.client.matches("ttt")[0].id))
    assert old_worker_gets(lite, replay) == is_old
    lite.drain()
    assert lite.client.job(replay).result.confirmed
    assert old_worker_gets(lite, start(lite, EvaluateRequest(matches=2))) == is_old


def test_a_game_with_no_maps_cannot_hold_any_out(lite):
    with pytest.raises(ValueError, match="openspiel:tic_tac_toe has no maps"):
        lite.create(play={"held_out_maps": True})
