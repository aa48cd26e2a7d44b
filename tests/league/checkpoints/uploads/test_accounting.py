"""Nothing that could change play is dropped in silence, and nothing harmless is refused."""

import argparse
import copy
import io
import json
import pickle
from collections import deque
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import safetensors.torch
import torch
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.running_mean_std import RunningMeanStd
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
from torch import nn

from selfplay_league.checkpoints.checkpoint import read_checkpoint, write_state_dict
from selfplay_league.core.errors import BadInput
from tests.league.checkpoints.uploads.test_bad_uploads import members_of, zipped
from tests.support.theirs import (
    CARTPOLE,
    PENDULUM,
    Agent,
    close,
    converted,
    game_of,
    judged,
    mlp,
    noted,
    observations,
    ppo_agent,
    probabilities,
    saved,
)

FILES = Path(__file__).parent / "files"
AGENT = ppo_agent()
STATE = AGENT.state_dict()
BATCH = 4 * observations(4)
MEAN = torch.tensor([0.5, -1.0, 2.0, 0.0])
VAR = torch.tensor([0.25, 4.0, 0.0001, 1.0])
USUAL = ((BATCH - MEAN) / (VAR + 1e-8).sqrt()).clamp(-10, 10)


@pytest.fixture(scope="module")
def clean():
    return converted(saved(STATE)).checkpoint


def prefixed(prefix, state):
    return {prefix + name: tensor for name, tensor in state.items()}


def npz(arrays):
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


def running_mean_std(**attributes):
    statistics = RunningMeanStd(shape=(4,))
    vars(statistics).update(mean=MEAN.double().numpy(), var=VAR.double().numpy(), **attributes)
    return statistics


def agent_with(**attributes):
    agent = copy.deepcopy(AGENT)
    for name, value in attributes.items():
        setattr(agent, name, value)
    return agent


def agent_with_buffers(persistent):
    agent = copy.deepcopy(AGENT)
    agent.register_buffer("obs_mean", MEAN, persistent)
    agent.register_buffer("obs_var", VAR, persistent)
    return agent


def with_member(data, name, content):
    return zipped(members_of(data) | {name: content})


def test_skrls_statistics_beside_its_policy_are_used():
    data = (FILES / "statistics_beside.pt").read_bytes()
    policy = Agent(net=mlp(4, 8, 2, activation=nn.ReLU))
    policy.load_state_dict(torch.load(io.BytesIO(data))["policy"])
    batch = 3 + 0.4 * observations(4)
    shown = ((batch - 3) / 0.1).clamp(-5, 5)
    assert shown.abs().max() == 5
    found = converted(data, activation="relu")
    close(probabilities(found, batch), policy.net(shown).softmax(1))
    assert noted(found, "±5 as skrl does")
    assert not noted(found, "passed over state_preprocessor:")
    without = converted(data, activation="relu", normaliser="none")
    close(probabilities(without, batch), policy.net(batch).softmax(1))


RL_GAMES = {"running_mean": MEAN, "running_var": VAR, "count": torch.tensor(9.0)}
RL_GAMES_SHOWS = ((BATCH - MEAN) / (VAR + 1e-5).sqrt()).clamp(-5, 5)
RSL_RL = {"_mean": MEAN[None], "_var": VAR[None], "_std": VAR.sqrt()[None]}
PLAIN = {"mean": MEAN, "var": VAR}


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        ({"model": STATE, "running_mean_std": RL_GAMES}, RL_GAMES_SHOWS),
        ({"model": STATE | prefixed("running_mean_std.", RL_GAMES)}, RL_GAMES_SHOWS),
        (
            {"model": STATE, "obs_norm_state_dict": RSL_RL, "critic_obs_norm_state_dict": RSL_RL},
            (BATCH - MEAN) / (VAR.sqrt() + 0.01),
        ),
        (STATE | prefixed("obs_rms.", PLAIN), USUAL),
        ({"agent": {"model": STATE, "obs_rms": running_mean_std()}, "clip": 0.2}, USUAL),
        ({"model": STATE, "obs_rms": PLAIN, "clip_obs": 2.0}, USUAL.clamp(-2, 2)),
        (
            {"model": STATE, "obs_rms": running_mean_std(clip_max=3.0, eps=0.5)},
            ((BATCH - MEAN) / (VAR + 0.5).sqrt()).clamp(-3, 3),
        ),
    ],
    ids=["rl_games", "inside", "rsl_rl", "prefix", "nested", "clip_obs", "Tianshou"],
)
def test_statistics_of_a_known_kind_are_used_as_their_library_does(value, shown):
    close(probabilities(converted(saved(value)), BATCH), AGENT.actor(shown).softmax(1))


FLAT = {"obs_mean": MEAN, "obs_var": VAR}
HIDING_PLACES = {
    "beside": saved({"model": STATE, **FLAT, "clip": 0.2}),
    "any name": saved({"model": STATE, "whitener": PLAIN}),
    "deep": saved({"model": STATE, "a": [{"b": {"c": ({"d": {"e": PLAIN}},)}}]}),
    "in a pair": saved([AGENT, running_mean_std()]),
    "in a log": saved({"model": STATE, "replay_buffer": FLAT}),
    "as lists": saved({"model": STATE, "args": {"mean": MEAN.tolist(), "var": VAR.tolist()}}),
    "in the state dict": saved(STATE | FLAT),
    "extra state": saved(STATE | {"_extra_state": PLAIN}),
    "attributes": saved(agent_with(**FLAT)),
    "buffers": saved(agent_with_buffers(persistent=True)),
    "passing buffers": saved(agent_with_buffers(persistent=False)),
    "safetensors": safetensors.torch.save(STATE | prefixed("scaler.", PLAIN)),
    "npz": npz(STATE | FLAT),
    "a second pickle": pickle.dumps(STATE) + pickle.dumps(PLAIN),
    "a zip's member": with_member(saved(STATE), "archive/extra/scaler.npz", npz(PLAIN)),
}


@pytest.mark.parametrize("data", HIDING_PLACES.values(), ids=HIDING_PLACES)
def test_other_statistics_are_refused_until_the_normaliser_is_set(clean, data):
    with pytest.raises(BadInput, match=r"mean \[4\].*set `normaliser` to `none`"):
        converted(data)
    assert converted(data, normaliser="none").checkpoint == clean
    found = converted(data, CARTPOLE, data)
    close(probabilities(found, BATCH), AGENT.actor(USUAL).softmax(1))


@pytest.mark.parametrize(
    "beside",
    [
        {"shift": MEAN, "gain": VAR},
        {"obs_rms": (MEAN, VAR)},
        {"table": torch.stack([MEAN, VAR])},
        {"centre": {"value": MEAN}},
        {"target_mean": MEAN},
        {"near": PLAIN, "far": dict(PLAIN)},
    ],
    ids=str,
)
def test_what_has_the_observations_shape_is_named_whatever_it_is_called(clean, beside):
    data = saved({"model": STATE, **beside})
    with pytest.raises(BadInput, match=f"holds {next(iter(beside))}.*`normaliser`"):
        converted(data)
    with pytest.raises(BadInput, match="its own `normaliser`, but"):
        converted(data, CARTPOLE, data)
    assert converted(data, normaliser="none").checkpoint == clean


def test_a_second_normaliser_is_not_hidden_by_the_first():
    data = saved({"model": STATE, "obs_rms": PLAIN, "normalizer": {"mean": VAR, "var": VAR}})
    with pytest.raises(BadInput, match="normalizer/mean"):
        converted(data)
    found = converted(data, ignore="normalizer")
    close(probabilities(found, BATCH), AGENT.actor(USUAL).softmax(1))
    found = converted(data, ignore="obs_rms")
    shown = ((BATCH - VAR) / VAR.sqrt()).clamp(-10, 10)
    close(probabilities(found, BATCH), AGENT.actor(shown).softmax(1))


def test_a_batch_norm_is_no_normaliser():
    norm = nn.BatchNorm1d(4).state_dict()
    with pytest.raises(BadInput, match="do not know the network"):
        converted(saved(STATE | prefixed("obs_rms.", norm)))
    with pytest.raises(BadInput, match="as a batch norm does"):
        converted(saved(STATE), CARTPOLE, saved(norm))


def test_one_of_our_own_files_does_not_hide_statistics_beside_it(clean):
    state = torch.load(io.BytesIO(write_state_dict(read_checkpoint(clean)[0], CARTPOLE)))
    with pytest.raises(BadInput, match="obs_mean"):
        converted(saved({"model": state, **FLAT}))


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (saved({"model": STATE, "temperature": torch.tensor(2.0)}), "temperature"),
        (saved({"model": STATE, "logit_bias": np.ones(2)}), "logit_bias"),
        (saved({"model": STATE, "action_map": torch.tensor([1, 0])}), "action_map"),
        (saved({"model": STATE, "gates": {"hidden": torch.ones(8)}}), "gates"),
        (
            saved({"model": STATE, "ema": [torch.ones(8, 8), torch.ones(8)]}),
            "ema",
        ),
        (saved(agent_with(prior=torch.ones(2))), "prior"),
        (npz(STATE | {"temperature": 2.0}), "temperature"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_anything_else_that_fits_the_network_is_refused_until_it_is_ignored(clean, data, name):
    for options in ({}, {"normaliser": "none"}, {"ignore": "other"}):
        with pytest.raises(BadInput, match=f"holds {name}.*set `ignore` to {name}$"):
            converted(data, **options)
    found = converted(data, ignore=f"other, {name}")
    assert found.checkpoint == clean
    assert noted(found, "as `ignore` says")


def test_a_tensor_inside_the_state_dict_can_be_ignored(clean):
    data = saved({"model": STATE | {"temperature": torch.tensor(2.0)}})
    with pytest.raises(BadInput, match="if model/temperature play no part, list them in `ignore`"):
        converted(data)
    assert converted(data, ignore="model/temperature").checkpoint == clean


def test_a_key_does_not_hide_what_is_beside_the_network():
    actor = prefixed("actor.", mlp(3, 8, 1).state_dict())
    options = {"key": "actor", "activation": "tanh"}
    with pytest.raises(BadInput, match=r"holds log_std \[1\]"):
        converted(saved(actor | {"log_std": torch.zeros(1)}), PENDULUM, **options)
    options["meaning"] = "actions"
    found = converted(saved(actor | {"log_std": torch.zeros(1)}), PENDULUM, **options)
    assert noted(found, "passed over log_std [1], since `meaning`")
    for name, beside in (
        ("action_scale", {"action_scale": torch.ones(1)}),
        ("encoder", prefixed("encoder.", mlp(3, 16, 3).state_dict())),
        ("norm", prefixed("norm.", nn.LayerNorm(3).state_dict())),
    ):
        with pytest.raises(BadInput, match=f"set `ignore` to {name}$"):
            converted(saved(actor | beside), PENDULUM, **options)


def test_each_agent_of_several_gets_its_own_statistics():
    other = {"policy": ppo_agent(4, 3).state_dict(), "obs_rms": {"mean": VAR, "var": VAR}}
    data = saved({"red": other, "blue": {"policy": STATE, "obs_rms": PLAIN}})
    found = converted(data, key="blue/policy")
    close(probabilities(found, BATCH), AGENT.actor(USUAL).softmax(1))
    with pytest.raises(BadInput, match="red/obs_rms/mean"):
        converted(saved({"red": other, "blue": {"policy": STATE}}), key="blue/policy")


def test_a_stable_baselines3_zip_is_read_in_all_its_members():
    env = VecNormalize(DummyVecEnv([lambda: gymnasium.make("CartPole-v1")]), clip_obs=1.5)
    model = PPO("MlpPolicy", env, n_steps=16, batch_size=16, n_epochs=1, seed=0).learn(16)
    file = io.BytesIO()
    model.save(file)
    apart = converted(file.getvalue(), CARTPOLE, pickle.dumps(env))
    together = with_member(file.getvalue(), "vec_normalize.pkl", pickle.dumps(env))
    assert converted(together).checkpoint == apart.checkpoint
    with_bias = with_member(together, "pytorch_variables.pth", saved({"prior": torch.ones(2)}))
    with pytest.raises(BadInput, match=r"pytorch_variables\.pth/prior"):
        converted(with_bias)
    with_json = with_member(together, "s.json", json.dumps({"shift": MEAN.tolist()}))
    with pytest.raises(BadInput, match=r"s\.json/shift"):
        converted(with_json)
    model.logit_bias = np.ones(2)
    model.save(file := io.BytesIO())
    with pytest.raises(BadInput, match="data/logit_bias"):
        converted(file.getvalue(), normaliser="none")


def stepped_optimiser():
    agent = copy.deepcopy(AGENT)
    optimiser = torch.optim.Adam(agent.parameters())
    agent.actor(BATCH).sum().backward()
    optimiser.step()
    return optimiser


HARMLESS = {
    "optimiser": {"adam": stepped_optimiser().state_dict()},
    "generators": {"a": torch.get_rng_state(), "b": np.random.RandomState(0).get_state()},
    "critic": {"critic": mlp(4, 8, 1).state_dict(), "critic_obs_rms": running_mean_std()},
    "rewards": {"ret_rms": RunningMeanStd(), "value_preprocessor": RL_GAMES},
    "counters": {"n": torch.tensor(3), "loss": torch.tensor(0.5), "log_alpha": torch.zeros(1)},
    "logs": {"episode_returns": np.ones(4), "curve": np.ones(300), "history": [torch.ones(())]},
    "experience": {"last_obs": np.ones((1, 4)), "memory": deque([(np.ones(4), 1)])},
    "batch": {"probe": np.ones((500, 4))},
    "spaces": {"sees": spaces.Box(-1, 1, (4,)), "does": spaces.MultiDiscrete([2, 2])},
    "settings": {"args": argparse.Namespace(hidden=[8, 8, 8, 8], betas=(0.9, 0.99), gamma=0.9)},
    "Lightning": {"callbacks": {"Best": {"best_k_models": {"a.ckpt": torch.tensor(0.5)}}}},
}


@pytest.mark.parametrize("beside", HARMLESS.values(), ids=HARMLESS)
def test_what_cannot_change_play_needs_no_option(clean, beside):
    assert converted(saved({"model": STATE, **beside})).checkpoint == clean


def test_a_range_is_not_taken_for_the_statistics_of_two_numbers():
    game = game_of(spaces.Box(-9, 9, (2,)), spaces.Discrete(2))
    state = ppo_agent(2).state_dict()
    found = converted(saved({"model": state, "bounds": (-1.0, 1.0)}), game)
    assert found.checkpoint == converted(saved(state), game).checkpoint
    with pytest.raises(BadInput, match="obs_mean"):
        converted(saved({"model": state, "obs_mean": [-1.0, 1.0]}), game)


def test_what_is_passed_over_is_noted_with_the_reason():
    found = converted(saved({"model": STATE, **HARMLESS["optimiser"], **HARMLESS["batch"]}))
    assert noted(found, "passed over adam: the state of training")
    assert noted(found, "passed over probe: of a shape that fits neither")


def test_a_file_that_contains_itself_is_walked_once(clean):
    value = {"model": STATE}
    value["again"] = argparse.Namespace(file=value)
    assert converted(saved(value)).checkpoint == clean


def test_a_target_network_marks_q_values_and_the_refusal_lists_the_keys():
    data = (FILES / "dqn_with_target.pth").read_bytes()
    with pytest.raises(BadInput, match="several networks: model, model_old; set `key`"):
        converted(data, activation="relu")
    state = torch.load(io.BytesIO(data))
    for key in ("model", "model_old"):
        network = mlp(4, 8, 2, activation=nn.ReLU)
        network.load_state_dict(
            {name: state[f"{key}.model.model.{name}"] for name in network.state_dict()}
        )
        found = converted(data, key=key, activation="relu")
        close(probabilities(found, BATCH), torch.eye(2)[network(BATCH).argmax(1)])
        told = converted(data, key=key, activation="relu", meaning="logits")
        close(probabilities(told, BATCH), network(BATCH).softmax(1))


@pytest.mark.parametrize(
    ("names", "key", "is_greedy"),
    [
        (("policy_net", "target_net"), None, True),
        (("online", "lagged"), "online", True),
        (("policy", "policy_old"), "policy", False),
        (("actor", "actor_target"), None, False),
        (("net", "net_target", "critic"), None, False),
        (("red", "blue"), "red", False),
    ],
)
def test_only_q_learnings_copy_marks_q_values(names, key, is_greedy):
    networks = {name: mlp(4, 8, 1 if name == "critic" else 2) for name in names}
    data = saved({name: network.state_dict() for name, network in networks.items()})
    outputs = networks[names[0]](BATCH)
    expected = torch.eye(2)[outputs.argmax(1)] if is_greedy else outputs.softmax(1)
    close(probabilities(converted(data, key=key, activation="tanh"), BATCH), expected)


def test_two_networks_whose_ends_meet_are_not_run_one_after_the_other():
    game = game_of(spaces.Box(-9, 9, (4,)), spaces.Discrete(4))
    agent = Agent(net=mlp(4, 8, 4), target_net=mlp(4, 8, 4))
    data = saved({"state_dict": nn.DataParallel(agent).state_dict()})
    key = "state_dict/module.net"
    with pytest.raises(BadInput, match=f"several networks: {key}, state_dict/module.target_net"):
        converted(data, game, activation="tanh")
    found = converted(data, game, key=key, activation="tanh")
    close(probabilities(found, BATCH), torch.eye(4)[agent.net(BATCH).argmax(1)])


def test_an_actor_without_a_log_std_is_told_how_to_play_its_actions():
    data = (FILES / "no_log_std.pt").read_bytes()
    with pytest.raises(BadInput, match=r"no log_std.*set `meaning` to `actions`"):
        converted(data, PENDULUM)
    agent = Agent(actor=mlp(3, 8, 1), critic=mlp(3, 8, 1))
    agent.load_state_dict(torch.load(io.BytesIO(data)))
    batch = observations(3)
    distribution = judged(converted(data, PENDULUM, meaning="actions"), batch).distribution
    close(distribution.sample(np.full((6, 1), 0.9)), agent.actor(batch))


@pytest.mark.parametrize(
    "beside",
    [
        {"obs_mean": 0.3, "obs_std": 2.5},
        {"config": {"obs_scale": [5, 10, 1, 10]}},
        {"buffer": {"obs_avg": MEAN, "obs_sd": VAR}},
    ],
)
def test_statistics_are_named_even_as_plain_numbers_or_among_records(beside):
    with pytest.raises(BadInput, match=r"besides the network, the file holds .*obs_"):
        converted(saved({"model": STATE, **beside}))


@pytest.mark.parametrize(
    "beside",
    [
        {"ent": torch.tensor(0.5), "kl": torch.rand(64)},
        {"results": [100.0, 200.0, 300.0, 400.0]},
        {"config": {"obs_mean": 0, "obs_scale": 1.0, "obs_std": None}},
    ],
)
def test_logs_and_statistics_that_change_nothing_need_no_option(clean, beside):
    assert converted(saved({"model": STATE, **beside})).checkpoint == clean
