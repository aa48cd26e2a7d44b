"""Two agents with different spaces, in RLlib's older manner. It never ends by itself."""

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete

from selfplay_league.plugins import Plugin

plugin = Plugin()


@plugin.game
class Largest:
    """Each agent is paid for pointing at the largest of the first few numbers that it sees."""

    def __init__(self):
        self.observation_space = Dict(first=Box(-1, 1, (10,)), second=Box(-1, 1, (20,)))
        self.action_space = Dict(first=Discrete(2), second=Discrete(3))

    def seed(self, seed):
        self.observation_space.seed(seed)

    def reset(self):
        self.seen = self.observation_space.sample()
        return self.seen

    def step(self, actions):
        rewards = {
            agent: float(action == np.argmax(self.seen[agent][: self.action_space[agent].n]))
            for agent, action in actions.items()
        }
        return self.reset(), rewards, {"__all__": False}, {}
