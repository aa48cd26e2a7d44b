"""Counting the time that a network takes, so that evaluation can be shared fairly."""

import time
from collections import defaultdict

from selfplay_league.core.turns import Choice, Policy, Turn

SecondsTaken = defaultdict[int, float]  # by a policy's key in lineups


class TimedPolicy:
    """By processor time, to which waiting for a core adds nothing."""

    def __init__(self, policy: Policy, key: int, seconds: SecondsTaken) -> None:
        self.memory_size = policy.memory_size
        self._policy = policy
        self._key = key
        self._seconds = seconds

    def act(self, turn: Turn) -> Choice:
        began = time.process_time()
        choice = self._policy.act(turn)
        self._seconds[self._key] += time.process_time() - began
        return choice
