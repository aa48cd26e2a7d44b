"""A mean over rounds, with its interval."""

import math
from collections.abc import Sequence
from typing import Self

from selfplay_league.core.records import Record


class Estimate(Record):
    mean: float
    low: float
    high: float
    """The 95% interval."""
    rounds: int
    deviation: float

    @classmethod
    def of(
        cls,
        values: Sequence[float],
        earlier: "Estimate | None" = None,
        bounds: tuple[float, float] | None = None,
    ) -> Self:
        """Of these values and those behind `earlier`."""
        from scipy.special import stdtrit

        count, total, squares = len(values), math.fsum(values), math.fsum(v * v for v in values)
        if earlier:
            count, total = count + earlier.rounds, total + earlier.rounds * earlier.mean
            squares += earlier.rounds * (earlier.deviation**2 + earlier.mean**2)
        mean = total / count
        deviation = math.sqrt(max(0, squares / count - mean**2))
        spare = max(1, count - 1)
        reach = float(stdtrit(spare, 0.975)) * deviation / math.sqrt(spare)
        low, high = mean - reach, mean + reach
        if bounds:  # a clean sweep has no spread, and still leaves room for the rule of three
            reach = max(reach, 3 * (bounds[1] - bounds[0]) / count)
            low, high = max(bounds[0], mean - reach), min(bounds[1], mean + reach)
        return cls(mean=mean, low=low, high=high, rounds=count, deviation=deviation)
