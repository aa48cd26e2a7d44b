"""Bringing rewards to a size at which one set of settings serves every game."""

import math

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.records import Record
from selfplay_league.training.replicas.group import Replicas
from selfplay_league.training.replicas.running import RunningStatistics


class RewardScale(Record):
    """The running deviation of discounted returns, by which rewards are divided. At least 1."""

    count: int = 0
    mean: float = 0.0
    variance: float = 0.0

    @property
    def value(self) -> float:
        # The mean counts too, for games that pay much and always about the same.
        return max(1.0, math.sqrt(self.variance), abs(self.mean) / 10)

    def including(self, returns: NDArray[np.float64]) -> "RewardScale":
        count = self.count + len(returns)
        share = len(returns) / count
        gap = float(returns.mean()) - self.mean
        within = (1 - share) * self.variance + share * float(returns.var())
        variance = within + share * (1 - share) * gap**2
        return RewardScale(count=count, mean=self.mean + share * gap, variance=variance)

    def merged(self, agreed: "RewardScale", replicas: Replicas) -> "RewardScale":
        """What the replicas had `agreed` on, with the returns that each has included since."""
        samples, mean, variance = self._statistics().merged(agreed._statistics(), replicas)
        return RewardScale(count=round(samples), mean=float(mean), variance=float(variance))

    def _statistics(self) -> RunningStatistics:
        return RunningStatistics(self.count, np.array(self.mean), np.array(self.variance))
