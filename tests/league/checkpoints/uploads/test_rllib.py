import io
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from selfplay_league.core.errors import BadInput
from tests.support.theirs import (
    PENDULUM,
    Agent,
    close,
    converted,
    judged,
    observations,
    probabilities,
    saved,
)


def layer(inputs, outputs, *activation):
    return Agent(_model=nn.Sequential(nn.Linear(inputs, outputs), *activation))


def fully_connected(inputs, outputs, is_separate=True, depth=2):
    def hidden():
        sizes = [inputs, *[8] * (depth - 1)]
        return nn.ModuleList(layer(size, 8, nn.Tanh()) for size in sizes)

    network = Agent(_hidden_layers=hidden(), _logits=layer(8, outputs), _value_branch=layer(8, 1))
    if is_separate:
        network._value_branch_separate = hidden()
    return network


def through(layers, batch):
    for each in layers:
        batch = each._model(batch)
    return batch


def outputs_of(network, batch):
    return through([*network._hidden_layers, network._logits], batch)


def assert_same_policy(found, network):
    batch = observations(4)
    close(probabilities(found, batch), outputs_of(network, batch).softmax(1))
    critic = getattr(network, "_value_branch_separate", network._hidden_layers)
    close(judged(found, batch).values, through([*critic, network._value_branch], batch).flatten())


def test_a_saved_network_gives_its_own_probabilities_and_values():
    data = (Path(__file__).parent / "files/fcnet.pt").read_bytes()
    network = fully_connected(4, 2, depth=1)
    network.load_state_dict(torch.load(io.BytesIO(data)))
    assert_same_policy(converted(data, activation="tanh"), network)


@pytest.mark.parametrize("is_separate", [True, False])
def test_it_may_come_whole_or_as_a_policys_arrays(is_separate):
    network = fully_connected(4, 2, is_separate)
    arrays = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    for data in (saved(network), pickle.dumps({"weights": arrays, "global_timestep": 5})):
        assert_same_policy(converted(data), network)


@pytest.mark.parametrize("is_free", [True, False])
def test_continuous_actions_need_their_range_said(is_free):
    network = fully_connected(3, 1 if is_free else 2)
    batch = observations(3)
    mean = outputs_of(network, batch)[:, :1]
    log_std = outputs_of(network, batch)[:, 1:]
    if is_free:
        log_std = nn.Parameter(-torch.ones(1))
        network._append_free_log_std = Agent(log_std=log_std)
    data = saved(network.state_dict())
    with pytest.raises(BadInput, match="set `action_range` to `unit` if `normalize_actions`"):
        converted(data, PENDULUM)
    expected = torch.distributions.Normal(mean, log_std.exp()).icdf(torch.tensor(0.25))
    for action_range, radius in (("unit", 2), ("game", 1)):
        found = converted(data, PENDULUM, action_range=action_range)
        with torch.no_grad():
            actions = judged(found, batch).distribution.sample(np.full((6, 1), 0.25))
        close(actions, radius * expected)
