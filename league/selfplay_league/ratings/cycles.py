"""What no single rating can say: that A beats B, B beats C, and C beats A."""

import heapq
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from selfplay_league.ratings.arrays import Floats
from selfplay_league.ratings.payoffs import Payoffs

_MOST = 5
_FALSE_ALARM = 0.05  # the most that equal snapshots should show any cycle


class Cycle(NamedTuple):
    snapshots: tuple[int, ...]
    """Each beats the next, and the last beats the first."""
    win_rates: tuple[float, ...]


def cyclicity(payoffs: Payoffs) -> float:
    """The share of the squared edges in win rate that neither ratings nor chance explain.

    It is 0 for a ladder and 1 for rock-paper-scissors.
    """
    met = np.triu(payoffs.counts > 0)
    spare = met.sum() - (payoffs.counts.any(axis=1).sum() - 1)
    if spare <= 0 or not met.any():
        return 0.0
    rounds, expected = payoffs.rounds[met], payoffs.expected[met] / payoffs.counts[met]
    noise, unfitted = expected * (1 - expected), spare / met.sum()
    cyclic = rounds @ (payoffs.win_rates[met] - expected) ** 2 - unfitted * noise.sum()
    if cyclic <= 2 * np.sqrt(2 * unfitted * noise @ noise):
        return 0.0
    ladder = max(rounds @ (expected - 0.5) ** 2 - (1 - unfitted) * noise.sum(), 0)
    return float(cyclic / (cyclic + ladder))


def strongest_cycles(payoffs: Payoffs) -> list[Cycle]:
    """Triples whose every edge is beyond chance, by the surest lower bound on the weakest edge."""
    sure = _lower_bounds(payoffs)
    found: list[tuple[float, tuple[int, int, int]]] = []
    for a in range(len(sure)):
        floor = found[-1][0] if len(found) == _MOST else 0.5
        beaten = a + np.flatnonzero(sure[a, a:] > floor)
        beating = a + np.flatnonzero(sure[a:, a] > floor)
        outer = np.minimum.outer(sure[a, beaten], sure[beating, a])
        weakest = np.minimum(outer, sure[np.ix_(beaten, beating)])
        b, c = np.nonzero(weakest > floor)
        for at in np.argsort(-weakest[b, c], kind="stable")[:_MOST]:
            found.append((weakest[b[at], c[at]], (a, beaten[b[at]], beating[c[at]])))
        found = heapq.nlargest(_MOST, found, key=lambda each: each[0])
    rates = payoffs.win_rates
    return [
        Cycle(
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
    slack = NormalDist().inv_cdf(level) ** 2 / np.maximum(payoffs.rounds, 1)
    reach = np.sqrt(slack * rates * (1 - rates) + slack**2 / 4)
    return np.asarray((rates + slack / 2 - reach) / (1 + slack))
