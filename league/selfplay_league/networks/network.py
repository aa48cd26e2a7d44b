"""What every actor-critic has, whatever its layers."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Self

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from selfplay_league.core.architecture import Architecture
from selfplay_league.core.device import CPU, Device
from selfplay_league.networks.distribution import Distribution


class NetworkOutput(NamedTuple):
    distribution: Distribution
    values: Tensor  # [rows]
    memory: Tensor  # [sequences, memory size]


class Network(nn.Module):
    """In evaluation mode, except while an algorithm updates it. `build_network` makes one."""

    memory_size = 0

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.device = CPU

    def forward(
        self,
        observation: Mapping[str, Tensor],
        legal: Tensor,
        memory: Tensor,
        present: Tensor | None = None,
    ) -> NetworkOutput:
        """Each row is one decision. `present` lays them out in sequences, as `Memory` explains."""
        raise NotImplementedError

    def observe(self, observation: Mapping[str, NDArray[Any]]) -> None:
        """Update the normalisers, if there are any."""

    def place(self, device: Device) -> Self:
        self.device = device
        return self.to(device.name)

    def tensor(self, array: NDArray[Any]) -> Tensor:
        """The array, on this network's device."""
        return torch.from_numpy(array).to(self.device.name)

    def reduced_precision(self) -> AbstractContextManager[Any]:
        """For the early layers. The heads stay in float32, where PPO's ratios keep their digits."""
        kind = self.device.name.partition(":")[0]
        return torch.autocast(kind, torch.bfloat16, enabled=self.device.bf16)
