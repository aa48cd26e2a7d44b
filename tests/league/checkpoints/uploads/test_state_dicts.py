import argparse
import copy
import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from selfplay_league.checkpoints.checkpoint import (
    read_checkpoint,
    read_trainable,
    write_checkpoint,
    write_state_dict,
)
from selfplay_league.core.errors import BadInput
from selfplay_league.core.progress import Budget
from selfplay_league.core.settings import LeagueSettings, PPOSettings
from selfplay_league.training.learner import Learner
from selfplay_league.training.part import PartPlan, train_part
from tests.support.networks import new_learner
from tests.support.theirs import (
    CARTPOLE,
    PENDULUM,
    Agent,
    close,
    converted,
    game_of,
    judged,
    mlp,
    named_game,
    nature,
    noted,
    observations,
    ppo_agent,
    probabilities,
    saved,
)

AGENT = ppo_agent()
STATE = AGENT.state_dict()
SIGNALLING_NANS = np.full(8, 0x7F800001, np.uint32).view(np.float32)  # numpy warns when it casts
WRITERS = {
    "torch zip": saved,
    "torch legacy": lambda value: saved(value, _use_new_zipfile_serialization=False),
    "pickle": pickle.dumps,
}


@pytest.fixture(scope="module")
def clean():
    return converted(saved(STATE))


def test_cleanrls_ppo_gives_its_own_probabilities_and_values(clean):
    batch = observations(4)
    close(probabilities(clean, batch), AGENT.actor(batch).softmax(1))
    close(judged(clean, batch).values, AGENT.critic(batch).flatten())
    assert noted(clean, "we took tanh")


def test_cleanrls_continuous_ppo_gives_its_own_normal():
    agent = Agent(
        critic=mlp(3, 8, 1), actor_mean=mlp(3, 8, 1), actor_logstd=nn.Parameter(-torch.ones(1, 1))
    )
    found, batch = converted(saved(agent.state_dict()), PENDULUM), observations(3)
    quantiles = np.linspace(0.1, 0.9, 6)[:, None]
    normal = torch.distributions.Normal(agent.actor_mean(batch), agent.actor_logstd.exp())
    ours = judged(found, batch).distribution.sample(quantiles)
    close(ours, normal.icdf(torch.tensor(quantiles).float()))
    assert noted(found, "`normaliser`")


def test_cleanrls_dqn_plays_its_best_action():
    agent, batch = Agent(network=mlp(4, 120, 84, 2, activation=nn.ReLU)), 9 * observations(4)
    found = converted(saved(agent.state_dict()))
    close(probabilities(found, batch), torch.eye(2)[agent.network(batch).argmax(1)])
    as_logits = converted(saved(agent.state_dict()), meaning="logits")
    close(probabilities(as_logits, batch), agent.network(batch).softmax(1))


@pytest.mark.parametrize("shape", [(4, 36, 36), (36, 36, 4)])
def test_cleanrls_atari_agents_scale_their_frames(shape):
    game = game_of(spaces.Box(0, 255, shape, np.uint8), spaces.Discrete(3))
    frames = (observations(*shape) * 99).abs().clamp(max=255).byte()
    shown = (frames if shape[0] == 4 else frames.permute(0, 3, 1, 2)) / 255
    ppo = Agent(network=nature(4, 16), actor=nn.Linear(16, 3), critic=nn.Linear(16, 1))
    found = converted(saved(ppo.state_dict()), game)
    close(probabilities(found, frames), ppo.actor(ppo.network(shown)).softmax(1))
    assert converted(saved(ppo), game).checkpoint == found.checkpoint
    dqn = Agent(network=nature(4, 16).append(nn.Linear(16, 3)))
    found = converted(saved(dqn.state_dict()), game)
    close(probabilities(found, frames), torch.eye(3)[dqn.network(shown).argmax(1)])


def training_checkpoint(state):
    agent = copy.deepcopy(AGENT)
    optimiser = torch.optim.Adam(agent.parameters())
    agent.actor(torch.ones(4)).sum().backward()
    optimiser.step()
    return {
        "model_state_dict": state,
        "optimizer": optimiser.state_dict(),
        "step": np.int64(7),
        "args": argparse.Namespace(folder=Path("runs"), device=torch.device("cpu")),
        "rng": (torch.get_rng_state(), np.random.default_rng(0)),
    }


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from(["module.", "_orig_mod."]), max_size=3).map("".join),
    st.sampled_from(["", "agent."]),
    st.sampled_from([".", "._orig_mod."]),
    st.sampled_from([torch.float16, torch.bfloat16, torch.float32, torch.float64]),
    st.sampled_from([lambda t: t, lambda t: t.t().contiguous().t(), nn.Parameter]),
    st.sampled_from(
        [
            dict,
            training_checkpoint,
            lambda state: state | {"epoch": 3, "global_step": torch.tensor(5)},
            lambda state: ({"policy": state, "target_policy": dict(state)}, 5),
        ]
    ),
    st.sampled_from(list(WRITERS)),
)
def test_ordinary_variations_give_the_clean_files_checkpoint(
    clean, outer, owner, inner, dtype, arrange, nest, format
):
    state = {
        outer + owner + name.replace(".", inner, 1): arrange(tensor.to(dtype))
        for name, tensor in reversed(STATE.items())
    }
    found = converted(WRITERS[format](nest(state)))
    assert (found.format, found.checkpoint) == (format, clean.checkpoint)
    assert noted(found, "to float32") == (dtype != torch.float32)
    assert noted(found, "`module.`") == ("module." in outer)


def test_other_containers_give_the_clean_files_checkpoint(clean):
    arrays, on_gpu = io.BytesIO(), io.BytesIO()
    np.savez_compressed(arrays, **STATE)
    with zipfile.ZipFile(io.BytesIO(saved(STATE))) as old, zipfile.ZipFile(on_gpu, "w") as new:
        for name in old.namelist():  # a tensor's device is only a word in the pickle
            new.writestr(name, old.read(name).replace(b"\3\0\0\0cpu", b"\6\0\0\0cuda:0"))
    assert b"cuda:0" in on_gpu.getvalue()
    flat = torch.cat([tensor.flatten() for tensor in STATE.values()])
    parts = flat.split([tensor.numel() for tensor in STATE.values()])
    views = {name: part.view(STATE[name].shape) for name, part in zip(STATE, parts, strict=True)}
    files = [arrays.getvalue(), on_gpu.getvalue(), saved(views), safetensors.torch.save(STATE)]
    files += [write(nn.DataParallel(AGENT)) for write in WRITERS.values()]
    assert {converted(data).checkpoint for data in files} == {clean.checkpoint}


def test_tied_layers_are_copied_apart():
    agent = ppo_agent()
    agent.critic[0] = agent.actor[0]
    found, batch = converted(saved(agent.state_dict())), observations(4)
    close(judged(found, batch).values, agent.critic(batch).flatten())
    close(probabilities(found, batch), agent.actor(batch).softmax(1))


def test_the_activation_comes_from_the_file_or_else_the_uploader():
    agent, batch = ppo_agent(activation=nn.ReLU), observations(4)
    configured = {"model": agent.state_dict(), "config": {"activation": "ReLU"}}
    for found in (
        converted(saved(agent)),
        converted(saved(configured)),
        converted(saved(agent.state_dict()), activation="relu"),
    ):
        close(probabilities(found, batch), agent.actor(batch).softmax(1))
        assert not noted(found, "we took")


def test_a_scripts_settings_are_not_taken_for_its_normalisers(clean):
    statistics, batch = {"mean": np.ones(4), "var": np.full(4, 4.0)}, observations(4)
    settings = {"clip": 0.2, "epsilon": 5, "normalizer": True}
    found = converted(saved({"model": STATE, "obs_rms": statistics, "args": settings}))
    close(probabilities(found, batch), AGENT.actor((batch - 1) / 2).softmax(1))
    assert converted(saved({"model": STATE, "args": settings})).checkpoint == clean.checkpoint


def test_a_head_named_mu_is_not_taken_for_td3s():
    actor, batch = Agent(fc=nn.Linear(3, 8), mu=nn.Linear(8, 1)), observations(3)
    data = saved(Agent(actor=actor).state_dict())
    found = converted(data, PENDULUM, activation="relu", meaning="actions")
    ours = judged(found, batch).distribution.sample(np.full((6, 1), 0.5))
    close(ours, actor.mu(actor.fc(batch).relu()))


def test_a_plain_mlp_needs_its_activation_named():
    agent = Agent(
        fc2=nn.Linear(8, 8), fc1=nn.Linear(4, 8), pi=nn.Linear(8, 2), value_head=nn.Linear(8, 1)
    )
    data, batch = safetensors.torch.save(agent.state_dict()), observations(4)
    with pytest.raises(BadInput, match="set `activation` to one of tanh, relu"):
        converted(data)
    with pytest.raises(BadInput, match=r"state_dict\(\)"):
        converted(saved(agent))
    found, hidden = converted(data, activation="relu"), agent.fc2(agent.fc1(batch).relu()).relu()
    close(probabilities(found, batch), agent.pi(hidden).softmax(1))
    close(judged(found, batch).values, agent.value_head(hidden).flatten())
    owned = saved(Agent(policy=agent).state_dict())
    assert converted(owned, activation="relu").checkpoint == found.checkpoint


def test_a_pickled_sequential_says_all_that_is_needed():
    network, batch = mlp(4, 8, 2, activation=nn.GELU).append(nn.Softmax(1)), observations(4)
    found = converted(saved(network))
    close(probabilities(found, batch), network(batch))
    assert found.why_untrainable == "it has no critic"


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        (mlp(4, 8, 2).append(nn.Tanh()), "tanh after 2.weight"),
        (mlp(4, 8, 8).append(nn.Linear(8, 2)), "no activation after 2.weight"),
        (mlp(4, 8, 2, activation=lambda: nn.LeakyReLU(0.2)), "LeakyReLU"),
        (mlp(4, 8, 2).insert(1, nn.LayerNorm(8, elementwise_affine=False)), "LayerNorm"),
        (Agent(cell=nn.GRU(4, 2)), r"do not know .*cell.weight_ih_l0.*state_dict\(\)"),
    ],
)
def test_a_module_that_computes_something_else_is_refused(network, cause):
    with pytest.raises(BadInput, match=cause):
        converted(saved(network))


def test_several_networks_need_a_key(clean):
    other = {name: -tensor for name, tensor in STATE.items()}
    data = saved({"models": {"online": other, "ema": STATE}})
    with pytest.raises(BadInput, match="models/online, models/ema; set `key`"):
        converted(data)
    with pytest.raises(BadInput, match="names 'best', but the file has online, ema"):
        converted(data, key="models/best")
    assert converted(data, key="models/ema").checkpoint == clean.checkpoint
    both = saved(Agent(red=AGENT, blue=ppo_agent(5)).state_dict())
    with pytest.raises(BadInput, match="set `key`"):
        converted(both)
    assert converted(both, key="red").checkpoint == clean.checkpoint


def without(*prefixes):
    return {name: tensor for name, tensor in STATE.items() if not name.startswith(prefixes)}


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        (without("actor.2."), "lacks actor.2.weight, actor.2.bias"),
        (without("critic.4.bias"), "lacks critic.4.bias"),
        (without("actor.4."), r"actor.2.weight gives 8 logits, but .* among \[2\]"),
        (without("critic.4."), r"critic.2.weight has the shape \[8, 8\]"),
        (STATE | {"temperature": torch.tensor(2.0)}, "do not know the network"),
        (STATE | {"actor.2.weight": torch.ones(8, 5)}, "actor.2.weight takes 5 inputs, but"),
        (STATE | {"actor.2.bias": torch.full((8,), torch.nan)}, "actor.2.bias has NaN"),
        (STATE | {"actor.2.bias": torch.ones(8).double() * 1e300}, "actor.2.bias has NaN or inf"),
        (STATE | {"actor.2.bias": SIGNALLING_NANS}, "actor.2.bias has NaN"),
        (STATE | {"actor.2.bias": torch.ones(8).long()}, "actor.2.bias holds torch.int64"),
        (STATE | {"actor.2.weight": torch.eye(8).to_sparse()}, "actor.2.weight should be a plain"),
        (ppo_agent(8).state_dict(), r"actor.0.weight takes 8 inputs, but .*CartPole-v1 .* \[4\]"),
    ],
)
def test_no_layer_is_left_random_or_out(state, cause):
    with pytest.raises(BadInput, match=cause):
        converted(saved(state))


def test_a_foreign_network_gets_openspiels_usual_view_unless_told(connect_four):
    data = saved(ppo_agent(126, 7).state_dict())
    for asked, leaf in ((None, "observation"), ("egocentric", "egocentric")):
        found = converted(data, connect_four, observation=asked)
        assert list(read_checkpoint(found.checkpoint)[1].architecture.inputs) == [leaf]
        assert noted(found, "set `observation`") == (asked is None)


def test_two_leaves_that_fit_need_one_named():
    box = spaces.Box(-1, 1, (4,))
    game = game_of(spaces.Dict(near=box, far=box), spaces.Discrete(2))
    with pytest.raises(BadInput, match=r"observation/far.*set `observation`"):
        converted(saved(STATE), game)
    agent, near, far = ppo_agent(8), observations(4), -observations(4)
    order = "observation/near, observation/far"
    found = converted(saved(agent.state_dict()), game, observation=order)
    ours = probabilities(found, {"observation/near": near, "observation/far": far})
    close(ours, agent.actor(torch.cat([near, far], 1)).softmax(1))


@pytest.mark.parametrize(
    ("game", "network"),
    [
        ("openspiel:tic_tac_toe", {"channels": (4, 6), "memory": "gru", "memory_width": 5}),
        ("openspiel:kuhn_poker", {"memory": "lstm"}),
        (PENDULUM, {}),
        (spaces.Box(0, 255, (70, 68, 1), np.uint8), {"channels": (3,)}),
    ],
)
def test_our_own_state_dict_gives_the_same_checkpoint(game, network):
    game = named_game(game) if isinstance(game, str) else game_of(game, spaces.Discrete(2))
    ours = new_learner(game, hidden=(8, 6), **network).network
    download = write_state_dict(ours, game.spec.name)
    state = torch.load(io.BytesIO(download), weights_only=True)
    ours.load_state_dict(state)
    for data in (download, safetensors.torch.save(dict(state))):
        assert converted(data, game).checkpoint == write_checkpoint(ours, game.spec.name)


def test_a_downloaded_foreign_network_needs_no_options_again():
    found = converted(saved(STATE), activation="elu")
    download = write_state_dict(read_checkpoint(found.checkpoint)[0], CARTPOLE)
    for data in (download, found.checkpoint):
        assert converted(data).checkpoint == found.checkpoint


def test_an_option_that_changes_nothing_is_noted(clean):
    assert noted(converted(clean.checkpoint, onnx_output="x"), "`onnx_output` makes no difference")
    with pytest.raises(BadInput, match="leave out the `normaliser`"):
        converted(clean.checkpoint, CARTPOLE, json.dumps({"mean": [0], "var": [1]}).encode())


def test_a_learner_improves_a_foreign_network(clean):
    game, learner = named_game(CARTPOLE), Learner(read_trainable(clean.checkpoint))
    rules = LeagueSettings(ppo=PPOSettings(batch=256, learning_rate=0.01))

    def returns_over(steps):
        budget = Budget(steps=steps)
        return train_part(learner, PartPlan(game, game.spec.role(), rules, budget, seed=0)).progress

    before = returns_over(500).mean_return
    learner = Learner.from_bytes(learner.to_bytes())
    assert returns_over(10_000).mean_return > 2 * before
