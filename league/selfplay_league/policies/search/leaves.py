"""What a network makes of the states at a search's leaves."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.errors import BadInput
from selfplay_league.core.spec import SEAT
from selfplay_league.core.turns import Observation
from selfplay_league.games.lookahead import PayoffRange
from selfplay_league.networks.network import Network
from selfplay_league.policies.neural import OVERFLOW, NeuralPolicy

_BLOCK = 32  # rows


class LeafEstimates(NamedTuple):
    log_priors: NDArray[np.float32]  # [states, actions]
    to_come: NDArray[np.float64]  # [states]; the rewards that the seat to move can still expect


class ValueUnits:
    """A value head gives rewards to come as a share of half the game's range of returns.

    Where the game has no bounds it gives sign(x) log(1 + |x|) of them.
    """

    def __init__(self, payoffs: PayoffRange) -> None:
        self._radius = (payoffs.highest - payoffs.lowest) / 2

    def from_rewards(self, rewards: NDArray[np.float64]) -> NDArray[np.float64]:
        if math.isfinite(self._radius):
            return rewards / self._radius
        return np.asarray(np.copysign(np.log1p(np.abs(rewards)), rewards))

    def to_rewards(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        if math.isfinite(self._radius):
            return values * self._radius
        return np.asarray(np.copysign(np.expm1(np.abs(values).clip(max=50)), values))


class LeafEvaluator:
    def __init__(self, network: Network, payoffs: PayoffRange, in_blocks: bool) -> None:
        """A matrix product rounds differently for each number of rows, and a search makes enough
        close comparisons to notice. With `in_blocks`, every forward pass has the same number.
        """
        self._policy = NeuralPolicy(network)
        self._units = ValueUnits(payoffs)
        self._in_blocks = in_blocks

    def __call__(
        self, observation: Observation, legal: NDArray[np.bool_], seats: NDArray[np.intp]
    ) -> LeafEstimates:
        count = len(seats)
        shown = {**observation, SEAT: seats}
        if self._in_blocks:
            blocks = np.arange(count + -count % _BLOCK).reshape(-1, _BLOCK) % count
            outputs = [
                self._forward({name: leaf[rows] for name, leaf in shown.items()}, legal[rows])
                for rows in blocks
            ]
            log_priors, values = (
                np.concatenate(each)[:count] for each in zip(*outputs, strict=True)
            )
        else:
            log_priors, values = self._forward(shown, legal)
        if np.isnan(log_priors).any() or not np.isfinite(values).all():
            raise BadInput(OVERFLOW)
        return LeafEstimates(log_priors, self._units.to_rewards(values.astype(np.float64)))

    def _forward(
        self, observation: Observation, legal: NDArray[np.bool_]
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        # torch takes only arrays that may be written to.
        writable = {name: np.require(leaf, requirements="W") for name, leaf in observation.items()}
        output = self._policy.infer(writable, legal, np.zeros((len(legal), 0), np.float32))
        return output.distribution.log_probs.cpu().numpy(), output.values.cpu().numpy()
