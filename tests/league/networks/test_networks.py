import numpy as np
import pytest
import torch
from torch import distributions

from selfplay_league.checkpoints.checkpoint import read_checkpoint, write_checkpoint
from selfplay_league.core.progress import Budget
from selfplay_league.core.spec import Actions, Leaf
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.networks import body
from selfplay_league.networks.distribution import Distribution
from selfplay_league.networks.inputs import Input
from selfplay_league.play.seating import open_runner
from selfplay_league.training.algorithms import ppo
from tests.league.training.test_part import train
from tests.support.games import open_ours
from tests.support.networks import new_learner


@pytest.mark.parametrize("shape", [(3, 6, 7), (3, 3, 3), (2, 9, 3)])
def test_a_small_board_is_convolved_as_torch_would(shape, monkeypatch):
    fast = body.Body({"board": shape}, hidden=(8,), channels=(5,))
    monkeypatch.setattr(body, "_MOST_PATCH_VALUES", 0)
    plain = body.Body({"board": shape}, hidden=(8,), channels=(5,))
    assert [type(each.encoders[0][0]) for each in (fast, plain)] == [
        body.PatchConv,
        torch.nn.Conv2d,
    ]
    generator = torch.Generator().manual_seed(0)
    torch.nn.init.normal_(fast.encoders[0][0].bias, generator=generator)
    plain.load_state_dict(fast.state_dict())

    boards = {"board": torch.randn(4, *shape, generator=generator)}
    torch.testing.assert_close(fast(boards), plain(boards))
    gradients = [
        torch.autograd.grad(each(boards).sum(), each.parameters()) for each in (fast, plain)
    ]
    torch.testing.assert_close(*gradients)


def test_the_distribution_agrees_with_torchs_and_with_its_own_samples():
    rows, actions = 20_000, Actions(choices=(2, 3), ranges=((0, 10), (None, None)))
    outputs, log_std = torch.tensor([0.3, -1, 2, 0.5, 1, 0.2, -3]), torch.tensor([-1, 0.5])
    legal = torch.tensor([True, True, False, True, True])
    ours = Distribution(actions, outputs.expand(rows, 7), log_std, legal.expand(rows, 5))
    drawn = torch.from_numpy(ours.sample(np.random.default_rng(0).random((rows, 4))))

    first = distributions.Categorical(logits=outputs[:2])
    second = distributions.Categorical(logits=outputs[3:5])
    numbers = distributions.Normal(outputs[5:], log_std.exp())
    scaled = (drawn[:, 2:] - torch.tensor([5, 0])) / torch.tensor([5, 1])
    expected = first.log_prob(drawn[:, 0]) + second.log_prob(drawn[:, 1] - 1)
    torch.testing.assert_close(ours.log_prob(drawn), expected + numbers.log_prob(scaled).sum(1))
    entropy = float(first.entropy() + second.entropy() + numbers.entropy().sum())
    assert ours.entropy()[0].item() == pytest.approx(entropy)
    assert -ours.log_prob(drawn).mean().item() == pytest.approx(entropy, abs=0.03)


def test_classes_become_one_hot_and_images_get_their_planes_first():
    classes = Input(Leaf(shape=(2,), kind="classes", classes=((-1, 3), (0, 2))), False)
    assert classes(torch.tensor([[-1, 1], [1, 0]])).tolist() == [[1, 0, 0, 0, 1], [0, 0, 1, 1, 0]]
    image = torch.zeros(1, 4, 5, 3, dtype=torch.uint8)
    image[0, 1, 2, 0] = 255
    prepared = Input(Leaf(shape=(4, 5, 3), kind="pixels", planes_last=True), False)(image)
    assert (prepared.shape, prepared[0, 0, 1, 2], prepared.sum()) == ((1, 3, 4, 5), 1, 1)


def test_a_normaliser_has_the_statistics_of_all_that_it_saw():
    values = torch.from_numpy(np.random.default_rng(0).normal([5, -300], [0.1, 40], (900, 2)))
    normaliser = Input(Leaf(shape=(2,), kind="real"), True)
    for batch in values.sort(dim=0).values.split([100, 500, 300]):
        normaliser.observe(batch)
    variance, mean = torch.var_mean(normaliser(values), dim=0, correction=0)
    assert [*mean, *variance] == pytest.approx([0, 0, 1, 1], abs=1e-3)


def test_a_snapshot_carries_its_normaliser_and_keeps_it_frozen():
    game = open_ours("Counter", max_steps=5)
    learner = new_learner(game)
    train(game, learner, Budget(steps=1000))
    checkpoint = write_checkpoint(learner.network, "counter")
    snapshot, _ = read_checkpoint(checkpoint)
    assert 500 < snapshot.inputs[0].mean < 600
    train(game, learner, Budget(steps=1000), {1: snapshot}, seed=1)
    assert write_checkpoint(snapshot, "counter") == checkpoint
    assert learner.network.inputs[0].count > snapshot.inputs[0].count


@pytest.mark.parametrize("memory", ["gru", "lstm"])
def test_memory_is_carried_within_a_match_and_cleared_between_matches(memory):
    game = open_ours("Counter", max_steps=3)
    with open_runner(game, {1: new_learner(game, memory=memory).network}, 1) as runner:
        moves = [tick.moves[0] for tick in runner.play([Fixture((1,), 0)] * 2)]
    assert [bool(move.turn.memory.any()) for move in moves] == [False, True, True] * 2
    np.testing.assert_array_equal(moves[1].turn.memory, moves[0].choice.memory)


@pytest.mark.parametrize("memory", ["gru", "lstm"])
def test_training_through_sequences_sees_what_acting_saw(memory, monkeypatch):
    game, gaps, lengths = open_game("pettingzoo:classic/connect_four_v3"), [], []
    learner = new_learner(game, memory=memory)
    learner.network.actor.weight.data *= 300  # so that memory matters

    def compare(network, optimiser, batch, settings, generator):
        lengths.append(batch.sequences.shape[1])
        for now in batch.minibatches(network, 64, generator):
            gaps.extend((now.distribution.log_prob(now.actions) - now.old_log_probs).tolist())
        return {}

    monkeypatch.setattr(ppo, "update", compare)
    train(game, learner, Budget(steps=1500), settings={"ppo": {"batch": 200, "sequence": 4}})
    assert (len(gaps) > 1000, max(lengths)) == (True, 4)
    assert np.abs(gaps).max() < 1e-4


def test_a_match_that_is_cut_short_is_worth_what_would_have_followed(monkeypatch):
    game, returns = open_ours("Counter", max_steps=1), []
    learner = new_learner(game)
    learner.network.critic.weight.data[:], learner.network.critic.bias.data[:] = 0, 10
    monkeypatch.setattr(
        ppo, "update", lambda _, __, batch, *rest: returns.extend(batch.returns) or {}
    )
    train(game, learner, Budget(matches=4), settings={"training": {"copies": 4}})
    assert returns == pytest.approx([1 + 0.99 * 10] * 4)
