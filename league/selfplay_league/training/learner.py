"""A network in training, with all that it needs to go on elsewhere."""

from typing import Self

import torch

from selfplay_league.checkpoints import tensor_file
from selfplay_league.checkpoints.checkpoint import restore
from selfplay_league.core.architecture import Architecture
from selfplay_league.core.device import CPU, Device
from selfplay_league.core.plugins import NO_PLUGIN, Plugin
from selfplay_league.core.records import Stored, parse
from selfplay_league.networks.families import build_network
from selfplay_league.networks.network import Network
from selfplay_league.training.reward_scale import RewardScale


class _Saved(Stored):
    architecture: Architecture
    reward_scale: RewardScale
    recent_returns: list[float]
    task_history: dict[str, str]


class Learner:
    def __init__(self, network: Network) -> None:
        self.network = network
        self.optimiser = torch.optim.Adam(network.parameters(), eps=1e-5, fused=True)
        self.reward_scale = RewardScale()
        self.recent_returns: list[float] = []
        self.task_history: dict[str, str] = {}

    @classmethod
    def fresh(
        cls, architecture: Architecture, seed: int, device: Device = CPU, plugin: Plugin = NO_PLUGIN
    ) -> Self:
        # Modules draw their first weights from torch's global generator.
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            return cls(build_network(architecture, plugin).place(device))

    def to_bytes(self) -> bytes:
        tensors = {f"network/{name}": value for name, value in self.network.state_dict().items()}
        for name, parameter in self.network.named_parameters():
            for moment, value in self.optimiser.state.get(parameter, {}).items():
                tensors[f"optimiser/{name}/{moment}"] = value
        saved = _Saved(
            architecture=self.network.architecture,
            reward_scale=self.reward_scale,
            recent_returns=self.recent_returns,
            task_history=self.task_history,
        )
        return tensor_file.write(tensors, saved)

    @classmethod
    def from_bytes(cls, data: bytes, device: Device = CPU, plugin: Plugin = NO_PLUGIN) -> Self:
        tensors, fields = tensor_file.read(data)
        saved = parse(_Saved, fields, "the learner's state")

        def under(prefix: str) -> dict[str, torch.Tensor]:
            names = [name for name in tensors if name.startswith(prefix)]
            return {name.removeprefix(prefix): tensors[name] for name in names}

        learner = cls(restore(saved.architecture, under("network/"), plugin).place(device))
        for name, parameter in learner.network.named_parameters():
            moments = under(f"optimiser/{name}/").items()
            learner.optimiser.state[parameter] = {
                k: v.to(device.name, copy=True) for k, v in moments
            }
        learner.reward_scale, learner.recent_returns = saved.reward_scale, saved.recent_returns
        learner.task_history = saved.task_history
        return learner
