"""A game, a network and metrics of one's own."""

import gymnasium
import numpy as np
from torch import nn

from selfplay_league.plugins import Plugin

plugin = Plugin()

ACCOUNTS = ("rent", "food", "travel", "savings")


@plugin.game
class Allocation(gymnasium.Env):
    """Split a budget in one step, as differently as possible from the last few times."""

    def __init__(self, budget=100, remembered=5):
        self.budget = budget
        self.earlier = np.zeros((remembered, len(ACCOUNTS)), np.float32)
        self.observation_space = gymnasium.spaces.Box(0, 1, self.earlier.shape)
        self.action_space = gymnasium.spaces.MultiDiscrete([100] * len(ACCOUNTS))

    def reset(self, seed=None, options=None):
        return self.earlier, {}

    def step(self, amounts):
        reward, shares = -1.0, amounts / 100
        if amounts.sum() <= self.budget:
            reward = np.linalg.norm(self.earlier - shares, axis=1).min()
            self.earlier = np.vstack([self.earlier[1:], shares])
        return self.earlier, reward, True, False, {"amounts": amounts}


@plugin.network
class Mlp(nn.Module):
    """From a dict of observation leaves to features. The heads are added for us."""

    def __init__(self, shapes, width=64):
        super().__init__()
        inputs = int(np.prod(shapes["observation"]))
        self.layers = nn.Sequential(
            nn.Flatten(), nn.Linear(inputs, width), nn.Tanh(), nn.Linear(width, width), nn.Tanh()
        )

    def forward(self, leaves):
        return self.layers(leaves["observation"])


@plugin.metrics
def amounts(result):
    return dict(zip(ACCOUNTS, result.info["amounts"], strict=True))
