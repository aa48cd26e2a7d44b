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

        count = len(values)
        total = math.fsum(values)
        squares = math.fsum(value * value for value in values)
        if earlier:
            count += earlier.rounds
            total += earlier.rounds * earlier.mean
            squares += earlier.rounds * (earlier.deviation**2 + earlier.mean**2)
        mean = total / count
        deviation = math.sqrt(max(0, squares / count - mean**2))
        freedom = max(1, count - 1)
        half_width = float(stdtrit(freedom, 0.975)) * deviation / math.sqrt(freedom)
        low = mean - half_width
        high = mean + half_width
        if bounds:  # a clean sweep has no spread, and still leaves room for the rule of three
            lowest, highest = bounds
            half_width = max(half_width, 3 * (highest - lowest) / count)
            low = max(lowest, mean - half_width)
            high = min(highest, mean + half_width)
        return cls(mean=mean, low=low, high=high, rounds=count, deviation=deviation)
