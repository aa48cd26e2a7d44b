"""A network as a policy."""

import numpy as np
import torch
from numpy.typing import NDArray

from selfplay_league.core.errors import BadInput
from selfplay_league.core.turns import Choice, Observation, Turn
from selfplay_league.networks.network import HostInputs, Network, NetworkOutput

OVERFLOW = "the network's output is NaN or infinite; its weights are too large"


class NeuralPolicy:
    """Samples its actions, in training and in rated matches alike."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.memory_size = network.memory_size

    @torch.inference_mode()
    def act(self, turn: Turn) -> Choice:
        legal = self._masked(turn.observation, turn.legal)
        output = self._forward(turn.observation, legal, turn.memory)
        distribution, values, memory = output.on_host(legal)
        actions = distribution.sample(turn.noise)
        log_probs = distribution.log_prob(torch.from_numpy(actions)).numpy()
        # An illegal option has the lowest float, and so can win only among broken outputs.
        if not (log_probs > -1e30).all() or not np.isfinite(actions).all():
            raise BadInput(OVERFLOW)
        return Choice(actions, log_probs, values.numpy(), memory.numpy(), legal=legal)

    @torch.inference_mode()
    def infer(
        self, observation: Observation, legal: NDArray[np.bool_], memory: NDArray[np.float32]
    ) -> NetworkOutput:
        return self._forward(observation, self._masked(observation, legal), memory)

    def _masked(self, observation: Observation, legal: NDArray[np.bool_]) -> NDArray[np.bool_]:
        masks = self.network.masks
        return masks(observation, legal) if masks else legal

    def _forward(
        self, observation: Observation, legal: NDArray[np.bool_], memory: NDArray[np.float32]
    ) -> NetworkOutput:
        tensor = self.network.tensor
        leaves = {leaf: tensor(observation[leaf]) for leaf in self.network.architecture.inputs}
        host = HostInputs(observation, legal)
        output: NetworkOutput = self.network(leaves, tensor(legal), tensor(memory), host=host)
        return output
