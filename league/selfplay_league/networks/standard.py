"""A network for any game: prepared inputs, a body (ours or a plugin's), memory, and heads."""

from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from selfplay_league.core.architecture import Architecture
from selfplay_league.core.errors import BadInput
from selfplay_league.core.faults import blamed
from selfplay_league.core.plugins import NO_PLUGIN, Plugin
from selfplay_league.networks.body import Body, initialise
from selfplay_league.networks.distribution import Distribution
from selfplay_league.networks.inputs import Input, prepared_shape
from selfplay_league.networks.memory import Memory
from selfplay_league.networks.network import HostInputs, Network, NetworkOutput


class StandardNetwork(Network):
    def __init__(self, architecture: Architecture, plugin: Plugin = NO_PLUGIN) -> None:
        super().__init__(architecture)
        self._leaves = dict(sorted(architecture.inputs.items()))
        self.inputs = nn.ModuleList(
            Input(leaf, name in architecture.normalised) for name, leaf in self._leaves.items()
        )
        shapes = {name: prepared_shape(leaf) for name, leaf in self._leaves.items()}
        if architecture.module:
            self.body, width = _plugins_body(architecture.module, architecture, shapes, plugin)
        else:
            self.body = Body(
                shapes, architecture.hidden, architecture.channels, architecture.layer_norm
            )
            width = architecture.hidden[-1]
        self.memory = None
        if architecture.memory != "none":
            self.memory = Memory(architecture.memory, width, architecture.memory_width)
            self.memory_size = self.memory.size
            width += architecture.memory_width
        actions = architecture.actions
        self.actor = nn.Linear(width, sum(actions.choices) + len(actions.ranges))
        self.log_std = None
        if actions.ranges:
            self.log_std = nn.Parameter(torch.full((len(actions.ranges),), -0.5))
        self.critic = nn.Linear(width, 1)
        initialise(self.actor, 0.01)  # so that play starts out near uniform
        initialise(self.critic, 1)

    def forward(
        self,
        observation: Mapping[str, Tensor],
        legal: Tensor,
        memory: Tensor,
        present: Tensor | None = None,
        host: HostInputs | None = None,
    ) -> NetworkOutput:
        leaves = self.prepared(observation)
        module = self.architecture.module
        with (
            self.reduced_precision(),
            blamed(f"the network {module!r}") if module else nullcontext(),
        ):
            hidden = self.body(leaves)
        hidden = hidden.float()
        if self.memory is not None:
            recalled, memory = self.memory(hidden, memory, present)
            hidden = torch.cat([hidden, recalled], dim=1)
        log_std = hidden.new_zeros(0) if self.log_std is None else self.log_std
        distribution = Distribution(self.architecture.actions, self.actor(hidden), log_std, legal)
        return NetworkOutput(distribution, self.critic(hidden).squeeze(1), memory)

    def prepared(self, observation: Mapping[str, Tensor]) -> dict[str, Tensor]:
        inputs = zip(self._leaves, self.inputs, strict=True)
        return {name: prepare(observation[name]) for name, prepare in inputs}

    def observe(self, observation: Mapping[str, NDArray[Any]]) -> None:
        for name, prepare in zip(self._leaves, self.inputs, strict=True):
            if name in self.architecture.normalised and isinstance(prepare, Input):
                prepare.observe(self.tensor(observation[name]))


def _plugins_body(
    name: str, architecture: Architecture, shapes: dict[str, tuple[int, ...]], plugin: Plugin
) -> tuple[nn.Module, int]:
    make = plugin.find("network", name)
    with blamed(f"the network {name!r}, given the shapes {shapes}"), torch.no_grad():
        body = make(shapes, **architecture.options).eval()
        for rows in (2, 1):
            features = body({leaf: torch.zeros(rows, *shape) for leaf, shape in shapes.items()})
            needed = f"forward should return a tensor [{rows}, features]"
            if not isinstance(features, Tensor):
                raise BadInput(f"{needed}, not {type(features).__name__}")
            if features.ndim != 2 or len(features) != rows:
                raise BadInput(f"{needed}, not {list(features.shape)}")
    return body, features.shape[1]
