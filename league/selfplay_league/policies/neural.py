"""A network as a policy."""

import numpy as np
import torch
from numpy.typing import NDArray

from selfplay_league.errors import BadInput
from selfplay_league.policies.network import Network
from selfplay_league.policies.policy import Choice, Observation, Turn, draw


class NeuralPolicy:
    """Samples its actions, in training and in rated matches alike."""

    def __init__(self, network: Network) -> None:
        self.network = network

    def act(self, turn: Turn) -> Choice:
        log_probs, values = self.judge(turn.observation, turn.legal)
        if np.isnan(log_probs).any():
            raise BadInput("the network's output is NaN or infinite; its weights are too large")
        actions = draw(np.exp(log_probs) * turn.legal, turn.noise)
        return Choice(actions, log_probs[np.arange(len(actions)), actions], values)

    @torch.inference_mode()
    def judge(
        self, observation: Observation, legal: NDArray[np.bool_]
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Log-probabilities `[rows, actions]` and values `[rows]`, in one forward pass."""
        inputs = self.network.architecture.inputs
        leaves = {leaf: self.network.tensor(observation[leaf]) for leaf in inputs}
        log_probs, values = self.network(leaves, self.network.tensor(legal))
        return log_probs.cpu().numpy(), values.cpu().numpy()
