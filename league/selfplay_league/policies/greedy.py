"""A network that always takes its likeliest action."""

from itertools import accumulate

import numpy as np
import torch

from selfplay_league.core.errors import BadInput
from selfplay_league.core.turns import Choice, Turn
from selfplay_league.networks.network import Network
from selfplay_league.policies.neural import OVERFLOW, NeuralPolicy


class GreedyPolicy:
    def __init__(self, network: Network) -> None:
        self._policy = NeuralPolicy(network)
        self.memory_size = network.memory_size

    @torch.inference_mode()
    def act(self, turn: Turn) -> Choice:
        distribution, _, memory = self._policy.infer(turn.observation, turn.legal, turn.memory)
        actions = distribution.sample(np.full(turn.noise.shape, 0.5))  # a normal's median: its mode
        log_probs = np.where(turn.legal, distribution.log_probs.cpu().numpy(), -np.inf)
        if np.isnan(log_probs).any() or not np.isfinite(actions).all():
            raise BadInput(OVERFLOW)
        start = 0
        for column, end in enumerate(accumulate(turn.role.actions.choices)):
            actions[:, column] = log_probs[:, start:end].argmax(axis=1)
            start = end
        return Choice(actions, memory=memory.cpu().numpy())
