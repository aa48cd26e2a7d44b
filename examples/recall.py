"""A game that only a policy with memory can win."""

import gymnasium

from selfplay_league.plugins import Plugin

plugin = Plugin()

WAIT, ANSWER = 4, 5


@plugin.game
class Recall(gymnasium.Env):
    """See one of four cues, wait, and name it when asked. Guessing scores 0.25."""

    observation_space = gymnasium.spaces.Discrete(6)
    action_space = gymnasium.spaces.Discrete(4)

    def __init__(self, delay=5):
        self.delay = delay

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.left = int(self.np_random.integers(4)), self.delay
        return self.cue, {}

    def step(self, action):
        self.left -= 1
        if self.left < 0:
            return WAIT, float(action == self.cue), True, False, {}
        return (WAIT if self.left else ANSWER), 0.0, False, False, {}
