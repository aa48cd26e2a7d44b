"""A network whose weights follow another's from behind."""

import copy

import torch
from torch import Tensor

from selfplay_league.networks.network import Network
from selfplay_league.training.algorithm import AlgorithmState


class MovingAverage:
    """It starts from what `state` has under its name, or else as a copy of the leader."""

    def __init__(self, name: str, leader: Network, state: AlgorithmState) -> None:
        self.network = copy.deepcopy(leader).requires_grad_(False)
        self._prefix = f"{name}/"
        if saved := state.under(self._prefix):
            self.network.load_state_dict(saved)
        self._leader = leader

    @torch.no_grad()
    def follow(self, share: float) -> None:
        """Go this share of the way to the leader. The normalisers' statistics go along."""
        leading = self._leader.state_dict()
        for name, own in self.network.state_dict().items():
            if own.is_floating_point():
                own.lerp_(leading[name], share)
            else:
                own.copy_(leading[name])

    def tensors(self) -> dict[str, Tensor]:
        return self.network.state_dict(prefix=self._prefix)
