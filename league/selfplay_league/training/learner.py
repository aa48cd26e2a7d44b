"""A network in training, with all that it needs to go on elsewhere."""

from typing import Literal, Self

import torch

from selfplay_league.checkpoints import tensor_file
from selfplay_league.checkpoints.checkpoint import restore
from selfplay_league.checkpoints.manifest import Architecture
from selfplay_league.policies.device import CPU, Device
from selfplay_league.policies.network import Network
from selfplay_league.records import Record, parse


class _Saved(Record):
    format: Literal[1] = 1
    architecture: Architecture
    reward_scale: float
    recent_returns: list[float]


class Learner:
    def __init__(self, network: Network) -> None:
        self.network = network
        self.optimiser = torch.optim.Adam(network.parameters(), eps=1e-5, fused=True)
        # The largest reward or return so far. Dividing by it lets one set of PPO settings serve
        # games that pay 1 and games that pay 10,000.
        self.reward_scale = 1.0
        self.recent_returns: list[float] = []

    @classmethod
    def fresh(cls, architecture: Architecture, seed: int, device: Device = CPU) -> Self:
        network = Network(architecture)
        network.initialise(torch.Generator().manual_seed(seed))
        return cls(network.place(device))

    def to_bytes(self) -> bytes:
        tensors = {f"network/{name}": value for name, value in self.network.state_dict().items()}
        for name, parameter in self.network.named_parameters():
            for moment, value in self.optimiser.state.get(parameter, {}).items():
                tensors[f"optimiser/{name}/{moment}"] = value
        saved = _Saved(
            architecture=self.network.architecture,
            reward_scale=self.reward_scale,
            recent_returns=self.recent_returns,
        )
        return tensor_file.write(tensors, saved)

    @classmethod
    def from_bytes(cls, data: bytes, device: Device = CPU) -> Self:
        tensors, fields = tensor_file.read(data)
        saved = parse(_Saved, fields, "the learner's state")

        def under(prefix: str) -> dict[str, torch.Tensor]:
            names = [name for name in tensors if name.startswith(prefix)]
            return {
                name.removeprefix(prefix): tensors[name].to(device.name, copy=True)
                for name in names
            }

        learner = cls(restore(saved.architecture, under("network/")).place(device))
        for name, parameter in learner.network.named_parameters():
            learner.optimiser.state[parameter] = under(f"optimiser/{name}/")
        learner.reward_scale, learner.recent_returns = saved.reward_scale, saved.recent_returns
        return learner
