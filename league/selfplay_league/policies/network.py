"""The built-in actor-critic: an MLP, with convolutions in front for boards."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, Self

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from selfplay_league.checkpoints.manifest import Architecture, is_board
from selfplay_league.policies.device import CPU, Device


class Network(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.device = CPU
        self.encoders = nn.ModuleList()
        features = 0
        for _, shape in sorted(architecture.inputs.items()):
            encoder, width = _encoder(shape, architecture.channels)
            self.encoders.append(encoder)
            features += width
        self.trunk = nn.Sequential()
        for inputs, outputs in pairwise((features, *architecture.hidden)):
            self.trunk.extend([nn.Linear(inputs, outputs), nn.ReLU(inplace=True)])
        self.actor = nn.Linear(architecture.hidden[-1], architecture.actions)
        self.critic = nn.Linear(architecture.hidden[-1], 1)

    def forward(self, observation: Mapping[str, Tensor], legal: Tensor) -> tuple[Tensor, Tensor]:
        """Log-probabilities `[rows, actions]`, with none left for illegal actions, and values."""
        leaves = zip(self.encoders, sorted(self.architecture.inputs), strict=True)
        with torch.autocast(legal.device.type, torch.bfloat16, enabled=self.device.bf16):
            features = [encoder(observation[leaf].float()) for encoder, leaf in leaves]
            hidden = self.trunk(torch.cat(features, dim=1))
        # The heads stay in float32, where PPO's probability ratios keep their precision.
        hidden = hidden.float()
        logits = torch.where(legal, self.actor(hidden), torch.finfo(hidden.dtype).min)
        return logits.log_softmax(dim=1), self.critic(hidden).squeeze(1)

    def place(self, device: Device) -> Self:
        self.device = device
        return self.to(device.name)

    def tensor(self, array: NDArray[Any]) -> Tensor:
        """The array, on this network's device."""
        return torch.from_numpy(array).to(self.device.name)

    def initialise(self, generator: torch.Generator) -> None:
        """Orthogonal weights, and an actor so small that play starts out near uniform."""
        gains: dict[nn.Module, float] = {self.actor: 0.01, self.critic: 1.0}
        for layer in self.modules():
            if isinstance(layer, nn.Linear | nn.Conv2d) and layer.bias is not None:
                nn.init.orthogonal_(layer.weight, gains.get(layer, math.sqrt(2)), generator)
                nn.init.zeros_(layer.bias)


def _encoder(shape: tuple[int, ...], channels: tuple[int, ...]) -> tuple[nn.Module, int]:
    """A module that flattens one leaf, and the width that comes out of it."""
    if not channels or not is_board(shape):
        return nn.Flatten(), math.prod(shape)
    planes, rows, columns = shape
    kernel = (min(4, rows), min(4, columns))
    layers = nn.Sequential(nn.Conv2d(planes, channels[0], kernel), nn.ReLU(inplace=True))
    for inputs, outputs in pairwise(channels):
        layers.extend([nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(inplace=True)])
    layers.append(nn.Flatten())
    return layers, channels[-1] * (rows - kernel[0] + 1) * (columns - kernel[1] + 1)
