"""What every actor-critic has, whatever its layers."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from selfplay_league.core.architecture import Architecture
from selfplay_league.core.device import CPU, Device
from selfplay_league.core.plays import SAMPLING
from selfplay_league.networks.distribution import Distribution
from selfplay_league.networks.masks import Masks
from selfplay_league.networks.transfers import download, upload


class HostInputs(NamedTuple):
    """A network's inputs as the host has them, where indices can be worked out with no wait."""

    observation: Mapping[str, NDArray[Any]]
    legal: NDArray[np.bool_]
    rows: NDArray[np.int64] | slice = slice(None)  # those of these arrays that the network is given

    @classmethod
    def downloaded(cls, observation: Mapping[str, Tensor], legal: Tensor) -> Self:
        """For a caller that has only tensors. On a GPU, each of them costs a wait."""
        leaves = {name: leaf.numpy(force=True) for name, leaf in observation.items()}
        return cls(leaves, legal.numpy(force=True))


class NetworkOutput(NamedTuple):
    distribution: Distribution
    values: Tensor  # [rows]
    memory: Tensor  # [sequences, memory size]

    def on_host(self, legal: NDArray[np.bool_]) -> "NetworkOutput":
        """All of it on the CPU, for one wait. `legal` is what the network was given."""
        if self.values.is_cpu:
            return self
        remote = self.distribution
        log_probs, mean, log_std, values, memory = download(
            remote.log_probs, remote.mean, remote.log_std, self.values, self.memory
        )
        distribution = remote.with_tensors(log_probs, mean, log_std, torch.from_numpy(legal))
        return NetworkOutput(distribution, values, memory)


class Network(nn.Module):
    """In evaluation mode, except while an algorithm updates it. `build_network` makes one."""

    memory_size = 0

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.device = CPU
        self._torch_device = torch.device(CPU.name)
        self.plays = SAMPLING  # in a frozen seat; a checkpoint keeps this with the weights
        self.masks: Masks | None = None  # which whoever acts by it applies before `forward`

    def forward(
        self,
        observation: Mapping[str, Tensor],
        legal: Tensor,
        memory: Tensor,
        present: Tensor | None = None,
        host: HostInputs | None = None,
    ) -> NetworkOutput:
        """Each row is one decision. `present` lays them out in sequences, as `Memory` explains.

        Given `host`, no built-in network waits for its device.
        """
        raise NotImplementedError

    def traceable(
        self, observation: Mapping[str, Tensor], legal: Tensor, memory: Tensor
    ) -> NetworkOutput:
        """The same function in torch's operations alone, for an export to record."""
        return self.forward(observation, legal, memory)

    def observe(self, observation: Mapping[str, NDArray[Any]]) -> None:
        """Update the normalisers, if there are any."""

    def place(self, device: Device) -> Self:
        self.device = device
        self._torch_device = torch.device(device.name)
        return self.to(device.name)

    def tensor(self, array: NDArray[Any]) -> Tensor:
        """The array, on this network's device."""
        return upload(array, self._torch_device)

    def reduced_precision(self) -> AbstractContextManager[Any]:
        """For the early layers. The heads stay in float32, where PPO's ratios keep their digits."""
        kind = self.device.name.partition(":")[0]
        return torch.autocast(kind, torch.bfloat16, enabled=self.device.bf16)
