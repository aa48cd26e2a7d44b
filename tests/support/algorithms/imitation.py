"""An algorithm that has nothing of PPO's: a search acts, and the network learns its moves."""

import copy

import numpy as np
import torch

from selfplay_league.games.adapter import Wants
from selfplay_league.matchmaking.opponents import LEARNER
from selfplay_league.training.algorithm import AlgorithmState


class Imitation:
    wants = Wants()

    def __init__(self, setup):
        self._setup = setup
        self._buffer = setup.state.under("buffer/")
        self._updates = setup.state.fields.get("updates", 0)
        self._new = 0

    def actor(self, arena):
        return self._setup.game.adapter.bot("mcts-20", arena)

    def record(self, tick):
        for policy, turn, choice in tick.moves:
            if policy == LEARNER:
                rows = {**turn.observation, "legal": turn.legal, "actions": choice.actions}
                for name, array in rows.items():
                    earlier = [self._buffer[name]] if name in self._buffer else []
                    self._buffer[name] = torch.cat([*earlier, torch.tensor(np.array(array))])
                self._new += len(turn.legal)

    def can_update(self, last):
        return self._new >= (1 if last else 50)

    def update(self, spent):
        network = self._setup.network
        legal = self._buffer["legal"]
        output = network(self._buffer, legal, torch.zeros(len(legal), 0))
        loss = -output.distribution.log_prob(self._buffer["actions"]).mean()
        network.zero_grad()
        loss.backward()
        torch.optim.SGD(network.parameters(), lr=0.1).step()
        self._new = 0
        self._updates += 1
        return {"cross_entropy": loss.item(), "buffer": len(legal)}

    def share(self):
        pass

    def snapshot(self):
        """Sharper than the network that trains."""
        sharp = copy.deepcopy(self._setup.network)
        sharp.actor.weight.data *= 2
        return sharp

    def state(self):
        tensors = {f"buffer/{name}": tensor for name, tensor in self._buffer.items()}
        return AlgorithmState(tensors, {"updates": self._updates})


def start(setup):
    return Imitation(setup)
