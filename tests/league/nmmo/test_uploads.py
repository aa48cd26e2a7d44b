import copy
import json

import pytest
import torch
from gymnasium import spaces
from torch import nn

from selfplay_league.checkpoints.checkpoint import (
    read_trainable,
    write_checkpoint,
    write_state_dict,
)
from selfplay_league.core.errors import BadInput
from tests.support.networks import new_learner
from tests.support.servers import ROOT
from tests.support.theirs import Agent, converted, named_game, noted, saved

GAME = "nmmo:neurips23"


@pytest.fixture(scope="module")
def kit():
    """The kit's policy, with the names and shapes that were measured on the real one."""
    shapes = json.loads((ROOT / "tests/data/starter_kit_shapes.json").read_text())
    root, generator = Agent(), torch.Generator().manual_seed(0)
    for name, shape in shapes.items():
        *path, last = name.split(".")
        module = root
        for part in path:
            if not hasattr(module, part):
                module.add_module(part, Agent())
            module = getattr(module, part)
        setattr(module, last, nn.Parameter(torch.rand(shape, generator=generator)))
    root.policy.action_space = spaces.MultiDiscrete([3, 101], seed=0)
    return root.policy


def test_the_kits_state_and_whole_module_are_one_checkpoint(kit):
    agent = Agent(policy=kit)
    found = converted(saved(agent.state_dict()), GAME)
    assert converted(saved(agent), GAME).checkpoint == found.checkpoint
    assert noted(found, "does not say what made its task vectors")
    torch.testing.assert_close(read_trainable(found.checkpoint).state_dict(), agent.state_dict())


def test_a_whole_kits_constants_must_be_those_that_we_build_in(kit):
    agent = Agent(policy=copy.deepcopy(kit))
    agent.policy.tile_encoder.tile_offset = 256 * torch.arange(3)
    agent.policy.player_encoder.player_offset = 256 * torch.arange(31)
    items = agent.policy.item_encoder
    items.item_offset = 256 * torch.arange(16)
    items.discrete_offset = torch.tensor([2.0, 0.0])
    items.continuous_scale = 1 / torch.tensor([10, 100, 40, 100]).repeat_interleave(3)
    bare = converted(saved(agent.state_dict()), GAME)
    assert converted(saved(agent), GAME).checkpoint == bare.checkpoint
    items.continuous_scale = torch.full((12,), 0.01)
    with pytest.raises(BadInput, match=r"continuous_scale \[12\] has other values.*its source"):
        converted(saved(agent), GAME)


def test_the_recurrent_kit_keeps_its_lstm(kit):
    lstm = nn.LSTM(256, 256)
    agent = Agent(policy=Agent(policy=kit, recurrent=lstm))
    network = read_trainable(converted(saved(agent.state_dict()), GAME).checkpoint)
    torch.testing.assert_close(network.policy.state_dict(), kit.state_dict())
    torch.testing.assert_close(network.memory.cell.state_dict(), lstm.state_dict())


def test_a_changed_kit_or_another_game_is_named(kit):
    state = Agent(policy=kit).state_dict()
    with pytest.raises(BadInput, match=r"starter kit's network, but .*CartPole-v1 is another game"):
        converted(saved(state))
    with pytest.raises(BadInput, match=r"no place for policy\.extra\.weight; send .* its source"):
        converted(saved(state | {"policy.extra.weight": torch.ones(2)}), GAME)
    with pytest.raises(BadInput, match=r"task vectors of \[7\]"):
        converted(saved(state | {"policy.task_encoder.fc.weight": torch.ones(256, 7)}), GAME)


def test_a_kit_that_has_diverged_is_not_told_to_send_its_source(kit):
    state = Agent(policy=kit).state_dict() | {"policy.value_head.bias": torch.tensor([torch.nan])}
    with pytest.raises(BadInput, match=r"value_head\.bias has NaN or infinite weights: 1 of 1$"):
        converted(saved(state), GAME)


def test_our_own_networks_state_dict_is_recognised():
    game = named_game("nmmo:small")
    ours = new_learner(game, hidden=(8, 6), memory="gru", memory_width=5).network
    found = converted(saved(dict(ours.state_dict())), game)
    ours.architecture = ours.architecture.model_copy(update={"embedding": None})
    assert found.checkpoint == write_checkpoint(ours, game.spec.name)


@pytest.mark.parametrize("kind", ["nmmo", "starter_kit", "mlp"])
def test_a_bare_state_dict_is_told_that_it_has_lost_its_masks(kind):
    game = named_game("nmmo:small")
    network = new_learner(game, kind=kind, hidden=(4,), masks=["giving"]).network
    bare = converted(saved(dict(network.state_dict())), game)
    assert noted(bare, "names no masks, so it plays with none")

    download = converted(write_state_dict(network, game.spec.name), game)
    assert not noted(download, "masks")
    assert read_trainable(download.checkpoint).architecture.masks == ("giving",)
