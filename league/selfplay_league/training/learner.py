"""A network in training, with all that it needs to go on elsewhere."""

from dataclasses import dataclass, field
from typing import Self

import torch
from pydantic import ConfigDict

from selfplay_league.checkpoints import tensor_file
from selfplay_league.checkpoints.checkpoint import restore
from selfplay_league.core.architecture import Architecture
from selfplay_league.core.device import CPU, Device
from selfplay_league.core.plugins import NO_PLUGIN, Plugin
from selfplay_league.core.records import Stored, parse
from selfplay_league.networks.families import build_network
from selfplay_league.networks.network import Network
from selfplay_league.training.algorithm import AlgorithmState

_NETWORK = "network/"


class _Saved(Stored):
    """Any other field is the algorithm's, as is any tensor that is not the network's."""

    model_config = ConfigDict(extra="allow")

    architecture: Architecture
    recent_returns: list[float]
    task_history: dict[str, str]


@dataclass
class Learner:
    network: Network
    algorithm_state: AlgorithmState = field(default_factory=AlgorithmState)
    recent_returns: list[float] = field(default_factory=list)
    task_history: dict[str, str] = field(default_factory=dict)

    @classmethod
    def fresh(
        cls, architecture: Architecture, seed: int, device: Device = CPU, plugin: Plugin = NO_PLUGIN
    ) -> Self:
        # Modules draw their first weights from torch's global generator.
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            return cls(build_network(architecture, plugin).place(device))

    def to_bytes(self) -> bytes:
        weights = self.network.state_dict(prefix=_NETWORK)
        fields = {
            **self.algorithm_state.fields,
            "architecture": self.network.architecture,
            "recent_returns": self.recent_returns,
            "task_history": self.task_history,
        }
        saved = _Saved.model_validate(fields)
        return tensor_file.write({**self.algorithm_state.tensors, **weights}, saved)

    @classmethod
    def from_bytes(cls, data: bytes, device: Device = CPU, plugin: Plugin = NO_PLUGIN) -> Self:
        tensors, fields = tensor_file.read(data)
        saved = parse(_Saved, fields, "the learner's state")
        names = [name for name in tensors if name.startswith(_NETWORK)]
        weights = {name.removeprefix(_NETWORK): tensors.pop(name) for name in names}
        return cls(
            network=restore(saved.architecture, weights, plugin).place(device),
            algorithm_state=AlgorithmState(tensors, saved.model_extra or {}),
            recent_returns=saved.recent_returns,
            task_history=saved.task_history,
        )
