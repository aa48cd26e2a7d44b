"""Networks as other people write them, games to put them in, and ways to compare the two."""

import io
import warnings
from functools import cache

import gymnasium
import numpy as np
import torch
from torch import nn

from selfplay_league.checkpoints.checkpoint import read_checkpoint
from selfplay_league.checkpoints.uploads.conversion import Upload, examine_uncapped
from selfplay_league.checkpoints.uploads.options import UploadOptions
from selfplay_league.core.plugins import Plugin
from selfplay_league.games.game import open_game
from selfplay_league.policies.neural import NeuralPolicy

CARTPOLE, PENDULUM = "gymnasium:CartPole-v1", "gymnasium:Pendulum-v1"

named_game = cache(open_game)


class Noise(gymnasium.Env):
    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space
        observation_space.seed(0)

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 0.0, True, False, {}


def game_of(observation_space, action_space):
    plugin = Plugin()

    @plugin.game
    def noise():
        return Noise(observation_space, action_space)

    return open_game("plugin:noise", plugin=plugin)


def mlp(*widths, activation=nn.Tanh):
    layers = []
    for place in range(1, len(widths)):
        layers += [nn.Linear(widths[place - 1], widths[place]), activation()]
    return nn.Sequential(*layers[:-1])


def nature(planes, features):
    """For an image of 36 to 43 pixels a side."""
    layers = [nn.Conv2d(planes, 32, 8, 4), nn.Conv2d(32, 64, 4, 2), nn.Conv2d(64, 64, 3)]
    active = [each for layer in layers for each in (layer, nn.ReLU())]
    return nn.Sequential(*active, nn.Flatten(), nn.Linear(64, features), nn.ReLU())


class Agent(nn.Module):
    """Has its parts under the given names, as CleanRL's `Agent` and `QNetwork` do."""

    def __init__(self, **parts):
        super().__init__()
        for name, part in parts.items():
            setattr(self, name, part)


class Calls:
    """Pickles as a call of the function."""

    def __init__(self, function, *args):
        self.call = function, args

    def __reduce__(self):
        return self.call


def ppo_agent(inputs=4, actions=2, activation=nn.Tanh):
    """Its weights lose nothing in fp16 or bf16."""
    torch.manual_seed(0)
    agent = Agent(
        critic=mlp(inputs, 8, 8, 1, activation=activation),
        actor=mlp(inputs, 8, 8, actions, activation=activation),
    )
    for parameter in agent.parameters():
        parameter.data = (parameter.data * 128).round() / 64
    return agent


def saved(value, **options):
    file = io.BytesIO()
    torch.save(value, file, **options)
    return file.getvalue()


def exported(module, *example, any_batch=True, inputs=("obs",), outputs=("output",)):
    file, axes = io.BytesIO(), {name: {0: "batch"} for name in (*inputs, *outputs) if any_batch}
    with warnings.catch_warnings(action="ignore"):  # the newer exporter takes seconds
        torch.onnx.export(
            module,
            example,
            file,
            input_names=inputs,
            output_names=outputs,
            dynamic_axes=axes,
            dynamo=False,
        )
    return file.getvalue()


def converted(data, game=CARTPOLE, statistics=None, **options):
    game = named_game(game) if isinstance(game, str) else game
    upload = Upload(data, UploadOptions(**options), statistics)
    found = examine_uncapped(upload, game.spec, game.spec.role(), game.plugin)
    if found.refusal:
        raise found.refusal
    return found


def judged(found, observation, legal=None):
    """What the stored checkpoint makes of one array, or of leaves by name."""
    network, _ = read_checkpoint(found.checkpoint)
    if not isinstance(observation, dict):
        observation = dict.fromkeys(network.architecture.inputs, observation)
    leaves = {name: np.asarray(values) for name, values in observation.items()}
    rows = len(next(iter(leaves.values())))
    if legal is None:
        legal = np.ones((rows, sum(network.architecture.actions.choices)), bool)
    memory = np.zeros((rows, network.memory_size), np.float32)
    return NeuralPolicy(network).infer(leaves, np.asarray(legal), memory)


def probabilities(found, observation, legal=None):
    return judged(found, observation, legal).distribution.log_probs.exp()


def observations(*shape):
    return torch.randn(6, *shape, generator=torch.Generator().manual_seed(1))


def close(ours, theirs):
    torch.testing.assert_close(torch.as_tensor(ours), theirs.detach(), rtol=1e-4, atol=1e-5)


def noted(found, words):
    return any(words in note for note in found.notes)
