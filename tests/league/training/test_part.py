import itertools
from functools import partial

import numpy as np
import pytest
import torch

from selfplay_league.checkpoints.checkpoint import read_checkpoint, write_checkpoint
from selfplay_league.checkpoints.folder import digest_of
from selfplay_league.core.architecture import Architecture
from selfplay_league.core.device import Device
from selfplay_league.core.progress import Budget
from selfplay_league.core.settings import NetworkSettings
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import plan_round
from selfplay_league.play.evaluation import evaluate
from selfplay_league.policies.neural import NeuralPolicy
from selfplay_league.training.algorithms import ppo
from selfplay_league.training.learner import Learner
from selfplay_league.training.part import PartPlan, train_part
from selfplay_league.training.reward_scale import RewardScale
from selfplay_league.wire.leagues import LeagueRequest
from tests.support.networks import new_learner

QUICK = {"ppo": {"batch": 256, "minibatch": 64}, "training": {"copies": 32}}

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def train(game, learner, budget, opponents=None, settings=QUICK, seed=0, **more):
    callbacks = {name: more.pop(name) for name in ("go_on", "clock") if name in more}
    settings = LeagueRequest(name="test", game=game.spec.name, plugin="test", **settings)
    role = game.spec.role()
    plan = PartPlan(game, role, settings, budget, seed, {"player": opponents or {}}, **more)
    return train_part(learner, plan, **callbacks)


def win_rate(game, network, matches=400):
    rounds = (plan_round(game.spec, game.spec.role(), [1, 2], seed) for seed in range(matches // 2))
    played = evaluate(game, {1: network, 2: "random"}, list(itertools.chain(*rounds)))
    return np.mean([match.scores[match.fixture.lineup.index(1)] > 0 for match in played])


def test_the_default_settings_learn_connect_four(connect_four):
    learner = new_learner(connect_four)
    before = win_rate(connect_four, learner.network)
    train(connect_four, learner, Budget(steps=90_000), settings={})
    assert before < 0.6
    assert win_rate(connect_four, learner.network) > 0.8


@pytest.mark.usefixtures("all_copies")
def test_training_on_leaves_every_earlier_snapshot_unchanged(connect_four):
    learner, boards = new_learner(connect_four), np.random.default_rng(0).random((8, 3, 6, 7))

    def outputs(network):
        judged = NeuralPolicy(network).infer(
            {"egocentric": boards}, np.ones((8, 7), bool), np.zeros((8, 0))
        )
        return judged.distribution.log_probs.numpy()

    def digest(network):
        return digest_of(write_checkpoint(network, connect_four.spec.name))

    menagerie, as_taken = {}, {}
    for id in (1, 2, 3):
        checkpoint = write_checkpoint(learner.network, connect_four.spec.name)
        menagerie[id], _ = read_checkpoint(checkpoint)
        as_taken[id] = digest_of(checkpoint), outputs(learner.network)
        train(connect_four, learner, Budget(steps=1000), menagerie, seed=id)

    assert len({digest(learner.network), *map(digest, menagerie.values())}) == 4
    for id, snapshot in menagerie.items():
        assert digest(snapshot) == as_taken[id][0]
        np.testing.assert_array_equal(outputs(snapshot), as_taken[id][1])
        assert not np.allclose(outputs(snapshot), outputs(learner.network), atol=1e-3)


def test_frozen_seats_are_played_by_the_snapshot_and_never_reach_the_batch(
    connect_four, monkeypatch
):
    # The snapshot plays the lowest column that it can, and the learner the highest.
    learner, frozen = new_learner(connect_four), new_learner(connect_four, seed=1).network
    frozen.actor.bias.data = -100 * torch.arange(7.0)
    learner.network.actor.bias.data = 100 * torch.arange(7.0)
    batches, update = [], ppo.update

    def spy(network, optimiser, batch, *rest):
        batches.append(batch)
        return update(network, optimiser, batch, *rest)

    monkeypatch.setattr(ppo, "update", spy)
    settings = QUICK | {"opponents": {"mirror": 0}, "training": {"random_opening": 0}}
    part = train(connect_four, learner, Budget(matches=400), {5: frozen}, settings)

    actions = np.concatenate([batch.actions for batch in batches])
    boards = np.concatenate([batch.observation["egocentric"] for batch in batches])
    pieces_by_column = boards[:, :2].sum(axis=(0, 1, 2))
    [usage] = part.usage
    assert set(actions[:, 0].tolist()) == {6}
    assert np.flatnonzero(pieces_by_column).tolist() == [0, 6]
    assert (usage.snapshot, usage.seats, part.progress.steps) == (5, 400, 400 * 7)
    assert len(actions) == part.progress.steps - usage.steps


@pytest.mark.usefixtures("all_copies")
def test_a_saved_learner_trains_on_exactly_as_one_that_was_never_saved(tic_tac_toe):
    unbroken = new_learner(tic_tac_toe)
    train(tic_tac_toe, unbroken, Budget(steps=600))
    resumed = Learner.from_bytes(unbroken.to_bytes())
    weights_only = Learner(Learner.from_bytes(unbroken.to_bytes()).network)
    for learner in (unbroken, resumed, weights_only):
        train(tic_tac_toe, learner, Budget(steps=600), seed=1)
    assert resumed.to_bytes() == unbroken.to_bytes()
    assert not torch.equal(weights_only.network.actor.weight, unbroken.network.actor.weight)


def test_training_stops_within_one_step_of_its_steps(tic_tac_toe):
    done = train(tic_tac_toe, new_learner(tic_tac_toe), Budget(steps=1000)).progress
    assert done.fraction == 1
    assert 1000 <= done.steps < 1000 + 8  # it plays 8 copies


def test_training_stops_at_exactly_its_matches(tic_tac_toe):
    done = train(tic_tac_toe, new_learner(tic_tac_toe), Budget(matches=77)).progress
    assert (done.fraction, done.matches) == (1, 77)


def test_training_stops_at_its_target_return():
    game = open_game("openspiel:catch")
    done = train(game, new_learner(game), Budget(steps=10**6, target_return=0.5)).progress
    assert done.fraction == 1
    assert done.mean_return >= 0.5
    assert done.steps < 100_000


def test_a_part_that_is_out_of_time_plays_out_the_matches_that_it_began(tic_tac_toe):
    hours = partial(next, itertools.count(step=3600))
    done = train(tic_tac_toe, new_learner(tic_tac_toe), Budget(steps=10**6), clock=hours).progress
    assert done.matches >= 1
    assert 5 * done.matches <= done.steps <= 9 * done.matches
    assert done.fraction < 0.001


def test_parts_add_up_to_the_job(tic_tac_toe):
    learner, budget = new_learner(tic_tac_toe), Budget(steps=1500)
    first = train(tic_tac_toe, learner, budget, pause_at=600).progress
    second = train(tic_tac_toe, learner, budget, done=first).progress
    assert 600 <= first.steps < 700
    assert (first.fraction, second.fraction) == (first.steps / 1500, 1)
    assert second.matches > first.matches


def test_parts_smaller_than_a_minibatch_still_learn(tic_tac_toe):
    learner, digests = new_learner(tic_tac_toe), set()
    for seed in range(3):
        train(tic_tac_toe, learner, Budget(steps=40), seed=seed)
        digests.add(digest_of(write_checkpoint(learner.network, "ttt")))
    assert len(digests) == 3


def test_a_part_ends_as_soon_as_it_is_told_to(tic_tac_toe):
    learner = new_learner(tic_tac_toe)
    part = train(tic_tac_toe, learner, Budget(steps=10**6), go_on=lambda done: done.steps < 64)
    assert part.progress.steps == 64


def test_large_rewards_are_scaled_down():
    game = open_game("openspiel:2048")
    learner = new_learner(game)
    done = train(game, learner, Budget(matches=8)).progress
    scale = RewardScale(**learner.algorithm_state.fields["reward_scale"])
    assert done.mean_return > scale.value > 30


@pytest.mark.parametrize(
    "device",
    [
        Device("cpu", bf16=True),
        pytest.param(Device("cuda:0"), marks=needs_gpu),
        pytest.param(Device("cuda:0", bf16=True), marks=needs_gpu),
    ],
    ids=str,
)
def test_a_learner_moves_between_the_cpu_and_another_device(device):
    game = open_game("openspiel:catch")
    architecture = Architecture.choose(game.spec, game.spec.role(), NetworkSettings())
    learner = Learner.fresh(architecture, 0)
    train(game, learner, Budget(steps=1000))

    moved = Learner.from_bytes(learner.to_bytes(), device)
    assert moved.to_bytes() == learner.to_bytes()
    seen = []
    moved.network.body.trunk.register_forward_hook(lambda _, __, out: seen.append(out))
    assert train(game, moved, Budget(steps=60_000, target_return=0.5)).progress.mean_return >= 0.5
    assert str(seen[0].device) == device.name
    assert seen[0].dtype == (torch.bfloat16 if device.bf16 else torch.float32)

    back = Learner.from_bytes(moved.to_bytes())
    assert write_checkpoint(back.network, "catch") == write_checkpoint(moved.network, "catch")
    assert train(game, back, Budget(steps=2000)).progress.mean_return > 0
