"""Muon (Jordan and others, 2024): momentum whose matrices are made orthogonal before each step."""

import torch
from torch import Tensor

from selfplay_league.networks.network import Network
from selfplay_league.training.adam import Adam
from selfplay_league.training.algorithm import AlgorithmState
from selfplay_league.training.moments import load_moments, moments_of

_PREFIX = "muon/"
_MOMENTUM = 0.95
# A quintic that, applied five times, takes every singular value near to 1.
_QUINTIC = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 5
_ADAM_RMS = 0.2  # the usual size of an element of Adam's step, so that the two can share a rate


class MuonAndAdam:
    """Muon for the body's matrices, and Adam for the biases and the heads.

    torch's own Muon works in bfloat16, which most CPUs are slow at, and takes no convolution.
    """

    def __init__(self, network: Network, weight_decay: float, state: AlgorithmState) -> None:
        parameters = dict(network.named_parameters())
        saved = state.under(_PREFIX)
        self._network = network
        self._weight_decay = weight_decay
        self._matrices = {
            name: parameters.pop(name)
            for name, parameter in network.named_parameters()
            if name.startswith("body.") and parameter.ndim > 1
        }
        self._momenta = {
            name: saved.get(name, torch.zeros(matrix.shape)).to(matrix.device, copy=True)
            for name, matrix in self._matrices.items()
        }
        self._adam = Adam(parameters.values(), fused=True)
        load_moments(self._adam, network, state)
        for matrix in self._matrices.values():  # another algorithm's Adam may have had these too
            self._adam.state.pop(matrix, None)

    @torch.no_grad()
    def step(self, rate: float) -> None:
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()
        for name, matrix in self._matrices.items():
            if matrix.grad is None:
                continue
            momentum = self._momenta[name].lerp_(matrix.grad, 1 - _MOMENTUM)
            direction = orthogonalised(matrix.grad.lerp(momentum, _MOMENTUM).flatten(1))
            size = rate * _ADAM_RMS * max(direction.shape) ** 0.5
            matrix.mul_(1 - rate * self._weight_decay)
            matrix.sub_(direction.reshape(matrix.shape), alpha=size)

    def moments(self) -> dict[str, Tensor]:
        momenta = {_PREFIX + name: momentum for name, momentum in self._momenta.items()}
        return momenta | moments_of(self._adam, self._network)


def orthogonalised(matrix: Tensor) -> Tensor:
    """U V' of the matrix U S V', roughly, by Newton-Schulz: X <- a X + (b X X' + c (X X')^2) X."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    a, b, c = _QUINTIC
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
