"""The plain stacks of layers that Stable-Baselines3, CleanRL and most scripts build."""

import math
from collections.abc import Mapping
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from selfplay_league.core.architecture import Architecture
from selfplay_league.core.foreign import Layers
from selfplay_league.networks.foreign import outputs
from selfplay_league.networks.foreign.feeds import Feeder
from selfplay_league.networks.network import HostInputs, Network, NetworkOutput

SMALLEST_IMAGE = 36
_CONVOLUTIONS = ((32, 8, 4), (64, 4, 2), (64, 3, 1))  # channels, kernel, stride


class LayersNetwork(Network):
    def __init__(self, architecture: Architecture, layers: Layers) -> None:
        super().__init__(architecture)
        self._layers = layers
        self._activate = getattr(functional, layers.activation)
        feeders = [Feeder(feed, architecture.inputs[feed.leaf]) for feed in layers.feeds]
        self.feeders = nn.ModuleList(feeders)
        self.encoders = nn.ModuleList(map(_encoder, feeders))
        self.critic_encoders = nn.ModuleList(
            map(_encoder, feeders if layers.critic_convolves else ())
        )
        joined = sum(each.feed.features or math.prod(each.shape) for each in feeders)
        width = (joined, *layers.shared)[-1]
        actions = architecture.actions
        self.shared = _stack(joined, *layers.shared)
        output_width = outputs.width_of(layers.meaning, actions)
        if not output_width:
            raise ValueError(f"{layers.meaning} cannot be played as these actions")
        self.actor = _stack(width, *layers.actor, output_width)
        self.critic = _stack() if layers.critic is None else _stack(width, *layers.critic, 1)
        self.log_std = None
        if actions.ranges and layers.meaning == "logits":
            rows = (width, *layers.actor)[-1:] if layers.state_dependent_noise else ()
            self.log_std = nn.Parameter(torch.zeros(*rows, len(actions.ranges)))

    def forward(
        self,
        observation: Mapping[str, Tensor],
        legal: Tensor,
        memory: Tensor,
        present: Tensor | None = None,
        host: HostInputs | None = None,
    ) -> NetworkOutput:
        layers = self._layers
        leaves = [
            prepare(observation[feed.leaf])
            for feed, prepare in zip(layers.feeds, self.feeders, strict=True)
        ]
        features = self._features(self.encoders, leaves)
        hidden = self._through(self.actor[:-1], features)
        log_std: Tensor | None = self.log_std
        if log_std is not None and layers.state_dependent_noise:
            log_std = 0.5 * (hidden.square() @ (2 * log_std).exp() + 1e-6).log()
        distribution = outputs.distribution(
            self.architecture.actions,
            layers.meaning,
            layers.unit_actions,
            self.actor[-1](hidden),
            log_std,
            legal,
        )
        if layers.critic is None:
            return NetworkOutput(distribution, hidden.new_zeros(len(hidden)), memory)
        if layers.critic_convolves:
            features = self._features(self.critic_encoders, leaves)
        values = self.critic[-1](self._through(self.critic[:-1], features))
        return NetworkOutput(distribution, values.squeeze(1), memory)

    def _features(self, encoders: nn.ModuleList, leaves: list[Tensor]) -> Tensor:
        with self.reduced_precision():
            parts = [encode(leaf).float() for encode, leaf in zip(encoders, leaves, strict=True)]
        return self._through(self.shared, torch.cat(parts, dim=1))

    def _through(self, stack: nn.ModuleList, hidden: Tensor) -> Tensor:
        for layer in stack:
            hidden = self._activate(layer(hidden))
        return hidden


def _stack(*widths: int) -> nn.ModuleList:
    return nn.ModuleList(nn.Linear(inputs, width) for inputs, width in pairwise(widths))


def _encoder(feeder: Feeder) -> nn.Module:
    if not feeder.feed.features:
        return nn.Flatten()
    planes, *sides = feeder.shape
    layers = nn.Sequential()
    if len(sides) != 2 or min(sides) < SMALLEST_IMAGE:
        raise ValueError("the image is too small for the convolutions")
    for channels, kernel, stride in _CONVOLUTIONS:
        layers.extend([nn.Conv2d(planes, channels, kernel, stride), nn.ReLU()])
        planes = channels
        sides = [(side - kernel) // stride + 1 for side in sides]
    last = nn.Linear(planes * math.prod(sides), feeder.feed.features)
    return layers.extend([nn.Flatten(), last, nn.ReLU()])
