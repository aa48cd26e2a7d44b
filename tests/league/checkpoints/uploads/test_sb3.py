import io
import json
import os
import pickle
import zipfile

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from stable_baselines3 import A2C, DQN, PPO, SAC
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from selfplay_league.checkpoints.checkpoint import read_trainable
from selfplay_league.core.errors import BadInput
from tests.support.theirs import (
    CARTPOLE,
    PENDULUM,
    Calls,
    Noise,
    close,
    converted,
    game_of,
    judged,
    noted,
    observations,
    probabilities,
    saved,
)

VECTOR = spaces.Box(-5, 5, (3,))
IMAGE = spaces.Box(0, 255, (36, 40, 3), np.uint8)
TWO = spaces.Discrete(2)
NUMBERS = spaces.Box(np.float32([-1, 0]), np.float32([3, 10]))
MIXED = spaces.Dict([("z", VECTOR), ("image", IMAGE), ("a", spaces.Discrete(3))])


def model_of(algorithm, env, policy="MlpPolicy", use_sde=False, **policy_kwargs):
    more = {"buffer_size": 1} if algorithm in (DQN, SAC) else {}
    if algorithm is not DQN:
        more["use_sde"] = use_sde
    if algorithm in (PPO, A2C):
        policy_kwargs["ortho_init"] = False
    model = algorithm(policy, env, seed=0, device="cpu", policy_kwargs=policy_kwargs, **more)
    for parameter in model.policy.parameters():  # so that no two answers are alike
        parameter.data += 0.03 * torch.randn_like(parameter)
    return model


def zipped(model):
    file = io.BytesIO()
    model.save(file)
    return file.getvalue()


def sampled(space):
    """A batch for them, and the same for us."""
    rows = [space.sample() for _ in range(6)]
    if not isinstance(space, spaces.Dict):
        return np.array(rows), np.array(rows)
    batch = {key: np.array([row[key] for row in rows]) for key in space}
    return batch, {f"observation/{key}": values for key, values in batch.items()}


def assert_same_policy(found, model, theirs, ours):
    given, _ = model.policy.obs_to_tensor(theirs)
    actions, values, log_probs = model.policy(given)
    output = judged(found, ours)
    close(output.values, values.flatten())
    expected = log_probs.detach()
    if isinstance(space := model.action_space, spaces.Box):  # our density is over -1 to 1
        expected = expected + float(np.log((space.high - space.low) / 2).sum())
    close(output.distribution.log_prob(actions.detach().reshape(6, -1).float()), expected)


@pytest.mark.parametrize(
    ("algorithm", "policy", "sees", "does", "settings"),
    [
        (PPO, "MlpPolicy", VECTOR, TWO, {}),
        (A2C, "MlpPolicy", VECTOR, spaces.MultiDiscrete([2, 3]), {"net_arch": []}),
        (PPO, "MlpPolicy", VECTOR, NUMBERS, {"net_arch": {"pi": [5], "vf": [7, 3]}}),
        (PPO, "MlpPolicy", VECTOR, NUMBERS, {"use_sde": True}),
        (PPO, "MlpPolicy", VECTOR, NUMBERS, {"use_sde": True, "full_std": False}),
        (PPO, "MlpPolicy", spaces.Discrete(5), TWO, {"activation_fn": torch.nn.ELU}),
        (A2C, "MlpPolicy", spaces.MultiDiscrete([2, 4]), TWO, {"activation_fn": torch.nn.ReLU}),
        (PPO, "MlpPolicy", spaces.Box(-1, 1, (6, 7, 2)), TWO, {}),
        (PPO, "MlpPolicy", IMAGE, TWO, {"net_arch": [4]}),
        (PPO, "CnnPolicy", IMAGE, TWO, {}),
        (PPO, "CnnPolicy", IMAGE, TWO, {"share_features_extractor": False, "net_arch": [4]}),
        (PPO, "MultiInputPolicy", MIXED, TWO, {}),
    ],
)
def test_an_actor_critic_gives_its_own_probabilities_and_values(
    algorithm, policy, sees, does, settings
):
    model = model_of(algorithm, Noise(sees, does), policy, **settings)
    found = converted(zipped(model), game_of(sees, does))
    assert found.format == "Stable-Baselines3 zip"
    assert not noted(found, "activation")
    assert_same_policy(found, model, *sampled(sees))


@pytest.mark.parametrize(("policy", "sees"), [("MlpPolicy", VECTOR), ("CnnPolicy", IMAGE)])
def test_a_dqn_plays_its_best_legal_action(policy, sees):
    model = model_of(DQN, Noise(sees, spaces.Discrete(5)), policy)
    found = converted(zipped(model), game_of(sees, spaces.Discrete(5)))
    batch, _ = sampled(sees)
    best, second = model.q_net(model.policy.obs_to_tensor(batch)[0]).topk(2).indices.T
    close(probabilities(found, batch), torch.eye(5)[best])
    close(probabilities(found, batch, torch.eye(5)[best] == 0), torch.eye(5)[second])
    with pytest.raises(BadInput, match="q_values, and PPO needs"):
        read_trainable(found.checkpoint)


def test_a_dqn_that_has_trained_is_not_taken_to_need_a_normaliser():
    model, batch = model_of(DQN, "CartPole-v1").learn(4), observations(4)
    best = model.predict(batch.numpy(), deterministic=True)[0]
    close(probabilities(converted(zipped(model)), batch), torch.eye(2)[best])


def test_every_way_to_save_a_policy_gives_one_checkpoint(tmp_path):
    model = model_of(PPO, "CartPole-v1", activation_fn=torch.nn.ReLU)
    model.policy.save(tmp_path / "policy")
    again = io.BytesIO()  # as after a file manager has unpacked and packed it
    with zipfile.ZipFile(io.BytesIO(zipped(model))) as old, zipfile.ZipFile(again, "w", 8) as new:
        new.writestr("__MACOSX/model/._data", b"")
        for name in old.namelist():
            new.writestr(f"model/{name}", old.read(name))
    files = [zipped(model), again.getvalue(), (tmp_path / "policy").read_bytes()]
    checkpoints = {converted(data).checkpoint for data in (*files, saved(model.policy))}
    bare = saved(model.policy.state_dict())
    assert checkpoints == {converted(bare, activation="relu").checkpoint}
    assert noted(converted(bare), "we took tanh")
    with pytest.raises(BadInput, match="says that it uses relu"):
        converted(files[0], activation="tanh")


@pytest.fixture(scope="module")
def normalised():
    env = VecNormalize(DummyVecEnv([lambda: gymnasium.make("Pendulum-v1")]), clip_obs=1.5)
    return PPO("MlpPolicy", env, n_steps=32, batch_size=32, n_epochs=1, seed=0).learn(32), env


def test_a_normaliser_can_come_in_many_forms(normalised):
    model, env = normalised
    found = converted(zipped(model), PENDULUM, pickle.dumps(env))
    batch = observations(3).numpy()
    assert_same_policy(found, model, env.normalize_obs(batch), batch)

    plain, arrays = {"mean": env.obs_rms.mean, "var": env.obs_rms.var, "clip": 1.5}, io.BytesIO()
    np.savez(arrays, **plain)
    text = json.dumps(plain, default=list)
    for data in (text.encode("utf-8-sig"), arrays.getvalue(), pickle.dumps(plain), saved(plain)):
        assert converted(zipped(model), PENDULUM, data).checkpoint == found.checkpoint
    beside = {"model": model.policy.state_dict(), "obs_rms": plain}
    assert converted(saved(beside), PENDULUM).checkpoint == found.checkpoint


def test_a_normaliser_of_some_keys_leaves_the_others_alone():
    sees = spaces.Dict([("z", VECTOR), ("a", spaces.Box(-9, 9, (2,)))])
    env = VecNormalize(DummyVecEnv([lambda: Noise(sees, TWO)]), norm_obs_keys=["a"])
    env.obs_rms["a"].update(np.float32([[1, 2], [5, 3], [9, 7]]))
    model, (theirs, ours) = model_of(PPO, env, "MultiInputPolicy"), sampled(sees)
    found = converted(zipped(model), game_of(sees, TWO), pickle.dumps(env))
    assert_same_policy(found, model, env.normalize_obs(theirs), ours)


@pytest.mark.parametrize(
    ("statistics", "cause"),
    [
        (None, "trained under VecNormalize.*`normaliser`"),
        (b'{"mean": [0, 0], "var": [1, 1]}', r"is for an observation \[2\].*reads observation \[3"),
        (b'{"mean": [0, 0, 0], "var": [1, -1, 1]}', "var positive"),
        (b'{"mean": [0, 0, NaN], "std": [1, 1, 1]}', "must be finite"),
        (b'{"mean": ["a"], "var": [1]}', "mean should be numbers"),
        (b'{"mean": [0, 0, 0]}', "no `var` or `std`"),
        (b'{"steps": 1}', "no mean, only steps"),
        (b'{"mean": [0, 0, 0],}', "not JSON.*line 1 column"),
        (b"<html><body>", "normaliser cannot be read.*HTML"),
    ],
)
def test_a_missing_or_wrong_normaliser_is_named(normalised, statistics, cause):
    with pytest.raises(BadInput, match=cause):
        converted(zipped(normalised[0]), PENDULUM, statistics)


def test_the_uploader_may_do_without_the_normaliser(normalised):
    found, batch = converted(zipped(normalised[0]), PENDULUM, normaliser="none"), observations(3)
    assert_same_policy(found, normalised[0], batch.numpy(), batch)


class Doubled(FlattenExtractor):
    def forward(self, observations):
        return 2 * observations


@pytest.mark.parametrize(
    ("algorithm", "env", "settings", "cause"),
    [
        (SAC, "Pendulum-v1", {"net_arch": [4]}, "SAC.*ONNX"),
        (PPO, "CartPole-v1", {"features_extractor_class": Doubled}, "extractor of its own"),
        (PPO, "CartPole-v1", {"activation_fn": torch.nn.Softplus}, "uses torch.*Softplus"),
        (PPO, "Pendulum-v1", {"use_sde": True, "squash_output": True}, "squash_output"),
        (PPO, "Acrobot-v1", {}, r"choices among \[3\], but .*CartPole-v1 has"),
        (PPO, Noise(VECTOR, TWO), {}, r"policy_net.0.weight takes 3 inputs, but .* observes"),
    ],
)
def test_a_policy_that_would_play_otherwise_is_refused(algorithm, env, settings, cause):
    with pytest.raises(BadInput, match=cause):
        converted(zipped(model_of(algorithm, env, **settings)), CARTPOLE)


def test_an_actors_extractor_that_is_no_copy_is_not_passed_over():
    state = model_of(PPO, Noise(IMAGE, TWO), "CnnPolicy").policy.state_dict()
    state["pi_features_extractor.cnn.0.bias"] = torch.ones(32)
    with pytest.raises(BadInput, match="no place for pi_features_extractor"):
        converted(saved(state), game_of(IMAGE, TWO))


def test_the_same_outputs_split_otherwise_are_refused():
    model = model_of(PPO, Noise(VECTOR, spaces.MultiDiscrete([2, 3])))
    with pytest.raises(BadInput, match=r"among \[2, 3\], but .* \[3, 2\]"):
        converted(zipped(model), game_of(VECTOR, spaces.MultiDiscrete([3, 2])))


def test_the_same_board_arranged_otherwise_is_refused():
    model = model_of(PPO, Noise(spaces.Box(0, 1, (2, 6, 7)), TWO))
    with pytest.raises(BadInput, match=r"observes \[2, 6, 7\], but .* \[6, 7, 2\]"):
        converted(zipped(model), game_of(spaces.Box(0, 1, (6, 7, 2)), TWO))


def test_a_schedule_may_be_code_but_nothing_may_name_the_system(tmp_path):
    model = PPO("MlpPolicy", "CartPole-v1", learning_rate=lambda left: 1e-3 * left, seed=0)
    assert converted(zipped(model)).checkpoint
    model.extra = Calls(os.mkdir, str(tmp_path / "marker"))
    with pytest.raises(BadInput, match=r"names posix\.mkdir"):
        converted(zipped(model))
    assert not (tmp_path / "marker").exists()
