"""What no single rating can say: that A beats B, B beats C, and C beats A."""

import heapq
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from selfplay_league.ratings.arrays import Floats
from selfplay_league.ratings.payoffs import Payoffs

_MOST = 5
_FALSE_ALARM = 0.05  # the most that equal snapshots should show any cycle


class Triad(NamedTuple):
    """A circular triad."""

    snapshots: tuple[int, ...]
    """Each beats the next, and the last beats the first."""
    win_rates: tuple[float, ...]


def cyclicity(payoffs: Payoffs) -> float:
    """The share of the squared edges in win rate that neither ratings nor chance explain.

    It is 0 for a ladder and 1 for rock-paper-scissors.
    """
    met = np.triu(payoffs.counts > 0)
    freedom = met.sum() - (payoffs.counts.any(axis=1).sum() - 1)
    if freedom <= 0 or not met.any():
        return 0.0
    rounds = payoffs.rounds[met]
    expected = payoffs.expected[met] / payoffs.counts[met]
    noise = expected * (1 - expected)
    residual_share = freedom / met.sum()
    cyclic = rounds @ (payoffs.win_rates[met] - expected) ** 2 - residual_share * noise.sum()
    if cyclic <= 2 * np.sqrt(2 * residual_share * noise @ noise):
        return 0.0
    transitive = max(rounds @ (expected - 0.5) ** 2 - (1 - residual_share) * noise.sum(), 0)
    return float(cyclic / (cyclic + transitive))


def strongest_cycles(payoffs: Payoffs) -> list[Triad]:
    """Triples whose every edge is beyond chance, by the surest lower bound on the weakest edge."""
    lower_bound = _lower_bounds(payoffs)
    found: list[tuple[float, tuple[int, int, int]]] = []
    for a in range(len(lower_bound)):  # a beats b, b beats c, and c beats a
        floor = found[-1][0] if len(found) == _MOST else 0.5
        beaten = a + np.flatnonzero(lower_bound[a, a:] > floor)
        beating = a + np.flatnonzero(lower_bound[a:, a] > floor)
        outer = np.minimum.outer(lower_bound[a, beaten], lower_bound[beating, a])
        weakest = np.minimum(outer, lower_bound[np.ix_(beaten, beating)])
        b, c = np.nonzero(weakest > floor)
        for at in np.argsort(-weakest[b, c], kind="stable")[:_MOST]:
            found.append((weakest[b[at], c[at]], (a, beaten[b[at]], beating[c[at]])))
        found = heapq.nlargest(_MOST, found, key=lambda each: each[0])
    rates = payoffs.win_rates
    return [
        Triad(
            tuple(payoffs.snapshots[[a, b, c]].tolist()),
            tuple(rates[[a, b, c], [b, c, a]].tolist()),
        )
        for _, (a, b, c) in found
    ]


def _lower_bounds(payoffs: Payoffs) -> Floats:
    """Wilson's, at a level that tightens with the number of triples that could seem cyclic."""
    met = (payoffs.counts > 0).astype(np.float32)
    directed_triples = float(((met @ met) * met).sum()) / 3
    level = min((_FALSE_ALARM / max(directed_triples, 1)) ** (1 / 3), _FALSE_ALARM)
    rates = np.nan_to_num(payoffs.win_rates)
    z2_over_n = NormalDist().inv_cdf(level) ** 2 / np.maximum(payoffs.rounds, 1)
    half_width = np.sqrt(z2_over_n * rates * (1 - rates) + z2_over_n**2 / 4)
    return np.asarray((rates + z2_over_n / 2 - half_width) / (1 + z2_over_n))
