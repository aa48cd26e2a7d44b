"""Making one network of the replicas' networks."""

from collections.abc import Sequence

import torch
from torch import Tensor

from selfplay_league.networks.inputs import Input
from selfplay_league.networks.network import Network
from selfplay_league.training.replicas.group import Replicas
from selfplay_league.training.replicas.running import RunningStatistics
from selfplay_league.training.replicas.scaling import step_gain

_MOMENTUM = 0.5  # at the paper's 1 - 1 / replicas, 8 replicas lose their value estimates


class SharedWeights:
    """Each replica learns by itself for a while, and then all move by their combined change.

    Their mean change alone would take a step of one replica's length for the play of all. So it
    feeds Nesterov's momentum, as in Chen and Huo's block-wise filtering (2016), which lengthens
    the step only where successive changes agree. The factor and the constant are ours:

    change   = mean of the replicas' changes * sqrt(replicas, up to 8)
    momentum = momentum / 2 + change
    weights  = agreed weights + change + momentum / 2
    """

    def __init__(self, network: Network, replicas: Replicas, momentum: Tensor | None) -> None:
        self._replicas = replicas
        self._normalisers = [
            module
            for module in network.modules()
            if isinstance(module, Input) and module.normalised
        ]
        statistics = {id(buffer) for each in self._normalisers for buffer in each.buffers()}
        buffers = [
            buffer
            for buffer in network.buffers()
            if buffer.is_floating_point() and id(buffer) not in statistics
        ]
        parameters = list(network.parameters())
        self._tensors = [*parameters, *buffers]
        self._learned = sum(parameter.numel() for parameter in parameters)
        self._agreed_statistics = [_statistics(each) for each in self._normalisers]

        # A plugin's network may draw its first weights from a generator that we do not seed.
        own = _flattened(self._tensors)
        self.momentum = own.new_zeros(self._learned) if momentum is None else momentum.to(own)
        self._agree_on(replicas.sum_on_device(own if replicas.rank == 0 else torch.zeros_like(own)))

    def combine(self, contributors: int) -> None:
        """`contributors` is how many of the replicas have learned since the last time."""
        change = self._replicas.sum_on_device(_flattened(self._tensors) - self._agreed)
        change /= contributors
        learned = change[: self._learned]  # and not, say, a batch norm's statistics
        learned *= step_gain(contributors)
        self.momentum = _MOMENTUM * self.momentum + learned
        learned += _MOMENTUM * self.momentum
        self._agree_on(self._agreed + change)

        for number, normaliser in enumerate(self._normalisers):
            merged = _statistics(normaliser).merged(self._agreed_statistics[number], self._replicas)
            normaliser.count.fill_(merged.samples)
            normaliser.mean.copy_(torch.from_numpy(merged.mean))
            normaliser.variance.copy_(torch.from_numpy(merged.variance))
            self._agreed_statistics[number] = _statistics(normaliser)

    @torch.no_grad()
    def _agree_on(self, weights: Tensor) -> None:
        self._agreed = weights
        if self._replicas.connected:
            pieces = torch.split(weights, [tensor.numel() for tensor in self._tensors])
            for tensor, piece in zip(self._tensors, pieces, strict=True):
                tensor.copy_(piece.view(tensor.shape))


def _flattened(tensors: Sequence[Tensor]) -> Tensor:
    return torch.cat([tensor.detach().reshape(-1) for tensor in tensors])


def _statistics(normaliser: Input) -> RunningStatistics:
    return RunningStatistics(
        samples=normaliser.count.item(),
        mean=normaliser.mean.cpu().double().numpy(),
        variance=normaliser.variance.cpu().double().numpy(),
    )
