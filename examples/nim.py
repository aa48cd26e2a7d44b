"""A PettingZoo game of one's own: take one to three stones in turn, and the last stone wins."""

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from selfplay_league.plugins import Plugin

plugin = Plugin()


@plugin.game
class Nim(AECEnv):
    def __init__(self, stones=21):
        self.metadata = {"name": "nim"}
        self.possible_agents = ["player_0", "player_1"]
        self.stones = stones
        seen = spaces.Dict(left=spaces.Discrete(stones + 1), action_mask=spaces.MultiBinary(3))
        self.observation_spaces = dict.fromkeys(self.possible_agents, seen)
        self.action_spaces = dict.fromkeys(self.possible_agents, spaces.Discrete(3))

    def observation_space(self, agent):
        return self.observation_spaces[agent]

    def action_space(self, agent):
        return self.action_spaces[agent]

    def get_action_meanings(self):
        return ["take 1", "take 2", "take 3"]

    def reset(self, seed=None, options=None):
        self.left = int(np.random.default_rng(seed).integers(self.stones // 2, self.stones)) + 1
        self.agents = list(self.possible_agents)
        self.agent_selection = self.agents[0]
        self.rewards = dict.fromkeys(self.agents, 0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {} for agent in self.agents}

    def observe(self, agent):
        return {"left": self.left, "action_mask": (np.arange(3) < self.left).astype(np.int8)}

    def step(self, action):
        mover = self.agent_selection
        if self.terminations[mover]:
            self._was_dead_step(action)
            return
        [other] = [agent for agent in self.possible_agents if agent != mover]
        self.left -= int(action) + 1
        if self.left == 0:
            self.rewards = {mover: 1, other: -1}
            self.terminations = dict.fromkeys(self.agents, True)
        self.agent_selection = other
        self._accumulate_rewards()
