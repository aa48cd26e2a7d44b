"""PPO's mathematics, against values that a pencil gives."""

import math

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.utils import clip_grad_norm_

from selfplay_league.core.architecture import Architecture
from selfplay_league.core.settings import PPOSettings
from selfplay_league.core.spec import Actions, Leaf
from selfplay_league.networks.distribution import Distribution
from selfplay_league.networks.network import Network, NetworkOutput
from selfplay_league.training.algorithms.ppo import loss_of, set_gradients, update
from selfplay_league.training.batch import Batch, Minibatch

COIN = Actions(choices=(2,))
SETTINGS = PPOSettings(clip=0.2, value_weight=0.5, entropy_weight=0.1, epochs=1, max_grad_norm=99)


def minibatch_of(logits, ratios, advantages, values=None, returns=None):
    """Each row took option 0, which now has the chance 1/2: `ratios` times what it had then."""
    rows = len(ratios)
    return Minibatch(
        distribution=Distribution(COIN, logits, torch.zeros(0), torch.ones(rows, 2, dtype=bool)),
        values=torch.tensor(values or [0.0] * rows),
        actions=torch.zeros(rows, 1),
        old_log_probs=(0.5 / torch.tensor(ratios)).log(),
        advantages=torch.tensor(advantages),
        returns=torch.tensor(returns or [0.0] * rows),
    )


@pytest.mark.parametrize(
    ("ratio", "advantage", "policy_loss", "slope"),
    [
        # The slope in option 0's logit is -ratio * advantage * (1 - 1/2), or 0 where it is clipped.
        (1.1, 2.0, -2.2, -1.1),
        (0.9, -2.0, 1.8, 0.9),
        (1.5, 2.0, -2.4, 0),  # a good action is already much likelier
        (0.6, -2.0, 1.6, 0),  # a bad one is already much rarer
        (0.6, 2.0, -1.2, -0.6),  # a step the wrong way is never clipped
        (1.5, -2.0, 3.0, 1.5),
    ],
)
def test_the_clip_stops_only_what_has_gone_far_enough(ratio, advantage, policy_loss, slope):
    logits = torch.zeros(1, 2, requires_grad=True)
    loss = loss_of(minibatch_of(logits, [ratio], [advantage]), SETTINGS)
    loss.policy_loss.backward()
    assert loss.policy_loss.item() == pytest.approx(policy_loss)
    assert logits.grad[0].tolist() == pytest.approx([slope, -slope])


def test_the_loss_weighs_the_values_errors_and_rewards_entropy():
    minibatch = minibatch_of(torch.zeros(2, 2), [1.5, 0.9], [2.0, -1.0], [1.0, 0.0], [4.0, -1.0])
    loss = loss_of(minibatch, SETTINGS)
    assert loss.policy_loss.item() == pytest.approx((-2.4 + 0.9) / 2)
    assert loss.value_loss.item() == pytest.approx((9 + 1) / 2 / 2)
    assert loss.entropy.item() == pytest.approx(math.log(2))
    assert loss.total.item() == pytest.approx(-0.75 + 0.5 * 2.5 - 0.1 * math.log(2))


class Coin(Network):
    """It sees nothing: two logits and a value are all of its weights."""

    def __init__(self):
        inputs = {"nothing": Leaf(shape=())}
        super().__init__(Architecture(inputs=inputs, actions=COIN, hidden=(1,), channels=()))
        self.logits = nn.Parameter(torch.zeros(2))
        self.value = nn.Parameter(torch.zeros(()))

    def forward(self, observation, legal, memory, present=None, host=None):
        logits = self.logits.expand(len(legal), 2)
        distribution = Distribution(COIN, logits, torch.zeros(0), legal)
        return NetworkOutput(distribution, self.value.expand(len(legal)), memory)


def updated(ratios, advantages, returns):
    """A fair coin after one plain gradient step of size 1, and the update's metrics."""
    rows = len(ratios)
    batch = Batch(
        observation={"nothing": np.zeros(rows, np.float32)},
        legal=np.ones((rows, 2), bool),
        memory=np.zeros((rows, 0), np.float32),
        actions=np.zeros((rows, 1), np.float32),
        log_probs=np.log(0.5 / np.float32(ratios)),
        advantages=np.float32(advantages),
        returns=np.float32(returns),
        sequences=np.arange(rows)[:, None],
    )
    coin = Coin()
    optimiser = torch.optim.SGD(coin.parameters(), lr=1)
    return coin, update(coin, optimiser, batch, SETTINGS, torch.Generator())


def test_an_update_steps_down_the_loss_and_reports_on_it():
    # Standardised, the advantages are 1, -1, 1 and -1. The first row alone is clipped.
    coin, metrics = updated([2, 2, 1, 1.1], advantages=[3, 1, 3, 1], returns=[4, 0, 4, 0])
    slope = (0 + 2 - 1 + 1.1) / 2 / 4
    assert coin.logits.tolist() == pytest.approx([-slope, slope])
    assert coin.value.item() == pytest.approx(0.5 * 2)
    assert metrics == pytest.approx(
        {
            "policy_loss": (-1.2 + 2 - 1 + 1.1) / 4,
            "value_loss": (16 + 16) / 4 / 2,
            "entropy": math.log(2),
            "kl": (2 * (1 - math.log(2)) + 0.1 - math.log(1.1)) / 4,
            "clipfrac": 2 / 4,
            "explained_variance": 1 - 1 / 4,
        },
        abs=1e-6,
    )


def test_returns_that_are_all_alike_have_no_variance_to_explain():
    _, metrics = updated([1] * 3, advantages=[1, 2, 3], returns=[0.1] * 3)
    assert "explained_variance" not in metrics


@pytest.mark.parametrize(("longest", "size"), [(0.5, 1), (1000, 1), (0.5, 0)])
def test_gradients_are_torchs_clipped_ones_whatever_was_there_before(longest, size):
    def gradients(set_):
        first, second, unused = parameters = [
            torch.full(shape, 2.0, requires_grad=True) for shape in ((2, 3), (3,), (1,))
        ]
        set_(parameters, size * (first * second.square()).sum())
        assert unused.grad is None
        return first.grad, second.grad

    def torchs(parameters, loss):
        loss.backward()
        clip_grad_norm_(parameters, longest)

    def ours(parameters, loss):
        parameters[0].grad = torch.ones(2, 3)
        set_gradients(parameters, loss, longest)

    torch.testing.assert_close(gradients(ours), gradients(torchs))
