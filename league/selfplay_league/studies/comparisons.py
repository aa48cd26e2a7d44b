"""Comparing methods of training, where each seed's run gives one number.

The run is the unit of chance. Its number carries the luck of its training and the noise of its
rating alike, so more matches narrow no interval below what the seeds' own spread allows.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from statistics import fmean, variance
from typing import NamedTuple

from selfplay_league.studies.results import VariantComparison

_FALSE_ALARMS = 0.05


class _Runs(NamedTuple):
    variant: str
    mean: float
    variance: float
    seeds: int

    @property
    def mean_variance(self) -> float:
        """s^2 / n."""
        return self.variance / self.seeds


def compare_variants(strengths: Mapping[str, Sequence[float]]) -> list[VariantComparison]:
    """Every pair, strongest first. Each variant needs two runs or more."""
    variants = [_Runs(name, fmean(own), variance(own), len(own)) for name, own in strengths.items()]
    pairs = list(combinations(sorted(variants, key=lambda runs: -runs.mean), 2))
    return [_compare(ahead, behind, len(pairs)) for ahead, behind in pairs]


def _compare(ahead: _Runs, behind: _Runs, pairs: int) -> VariantComparison:
    """Welch's t interval, with Bonferroni's share of the false alarms for each of the `pairs`."""
    from scipy.special import stdtr, stdtrit

    difference = ahead.mean - behind.mean
    error = math.sqrt(ahead.mean_variance + behind.mean_variance)
    # Two new runs differ by that, give or take their own luck and the error of the means.
    new_deviation = math.sqrt(ahead.variance + behind.variance + error**2)
    freedom = _freedom(ahead, behind)

    half_width = float(stdtrit(freedom, 1 - _FALSE_ALARMS / pairs / 2)) * error
    tail = float(stdtr(freedom, -_standardised(difference, error)))
    return VariantComparison(
        ahead=ahead.variant,
        behind=behind.variant,
        difference=difference,
        low=difference - half_width,
        high=difference + half_width,
        p_value=min(1, 2 * tail * pairs),
        differs=difference > half_width,
        chance=float(stdtr(freedom, _standardised(difference, new_deviation))),
    )


def _freedom(*both: _Runs) -> float:
    """Satterthwaite's: (v1 + v2)^2 / (v1^2 / (n1 - 1) + v2^2 / (n2 - 1)), with v = s^2 / n."""
    total = sum(runs.mean_variance for runs in both)
    if not total:
        return 1
    return 1 / sum((runs.mean_variance / total) ** 2 / (runs.seeds - 1) for runs in both)


def _standardised(difference: float, deviation: float) -> float:
    if deviation:
        return difference / deviation
    return math.inf if difference else 0
