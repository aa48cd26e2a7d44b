"""Merging the running means and variances that replicas have each added to."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from selfplay_league.training.replicas.group import Replicas


class RunningStatistics(NamedTuple):
    samples: float
    mean: NDArray[np.float64]
    variance: NDArray[np.float64]

    def merged(self, agreed: Self, replicas: Replicas) -> "RunningStatistics":
        """What all had `agreed` on, with what each has seen since.

        Summing the replicas' totals would count the agreed history once for each of them.
        """
        if not replicas.connected:
            return self
        before = agreed._power_sums(agreed.mean)
        counts, sums, squares = before + replicas.sum(self._power_sums(agreed.mean) - before)
        if not counts.all():
            return agreed
        shift = sums / counts
        variance = np.maximum(0, squares / counts - shift**2)
        return RunningStatistics(counts.item(0), agreed.mean + shift, variance)

    def _power_sums(self, origin: NDArray[np.float64]) -> NDArray[np.float64]:
        """The sums over all samples x of 1, (x - origin) and (x - origin)^2."""
        shift = self.mean - origin
        return self.samples * np.stack([np.ones_like(shift), shift, self.variance + shift**2])
