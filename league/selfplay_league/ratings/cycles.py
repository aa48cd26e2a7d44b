"""What no single rating can say: that A beats B, B beats C, and C beats A."""

import heapq
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from selfplay_league.ratings.arrays import Bools, Floats
from selfplay_league.ratings.margin_table import MarginTable
from selfplay_league.ratings.payoffs import Payoffs

_MOST = 5
_FALSE_ALARM = 0.05  # the most that equal snapshots should show any cycle


class Triad(NamedTuple):
    """A circular triad."""

    snapshots: tuple[int, ...]
    """Each beats the next, and the last beats the first."""
    win_rates: tuple[float, ...]
    margins: tuple[float, ...] = ()
    """If the measure is `score`, by which each then beats the next."""


def cyclicity(payoffs: Payoffs) -> float:
    """The share of the squared edges that neither ratings nor chance explain.

    An edge is in win rate or in margin. It is 0 for a ladder and 1 for rock-paper-scissors.
    """
    met = np.triu(payoffs.counts > 0)
    freedom = met.sum() - (payoffs.counts.any(axis=1).sum() - 1)
    if freedom <= 0 or not met.any():
        return 0.0
    if payoffs.margins:
        return _margin_cyclicity(payoffs.margins, met, freedom)
    rounds = payoffs.rounds[met]
    expected = payoffs.expected[met] / payoffs.counts[met]
    noise = expected * (1 - expected)
    residual_share = freedom / met.sum()
    cyclic = rounds @ (payoffs.win_rates[met] - expected) ** 2 - residual_share * noise.sum()
    if cyclic <= 2 * np.sqrt(2 * residual_share * noise @ noise):
        return 0.0
    transitive = max(rounds @ (expected - 0.5) ** 2 - (1 - residual_share) * noise.sum(), 0)
    return float(cyclic / (cyclic + transitive))


def _margin_cyclicity(margins: MarginTable, met: Bools, freedom: int) -> float:
    """The same, from a least-squares split of the edges, in units of their standard errors."""
    weights = np.where(met | met.T, (margins.deviation / margins.errors) ** 2, 0)
    edges = (margins.ratings[:, None] - margins.ratings + margins.residuals) / margins.deviation
    laplacian = np.diag(weights.sum(axis=1) * (1 + 1e-9) + 1e-12) - weights
    ratings = np.linalg.solve(laplacian, (weights * edges).sum(axis=1))
    gaps = ratings[:, None] - ratings
    cyclic = weights[met] @ (edges - gaps)[met] ** 2 - freedom
    if cyclic <= 2 * np.sqrt(2 * freedom):
        return 0.0
    transitive = max(weights[met] @ gaps[met] ** 2 - (met.sum() - freedom), 0)
    return float(cyclic / (cyclic + transitive))


def strongest_cycles(payoffs: Payoffs) -> list[Triad]:
    """Triples whose every edge is beyond chance, by the surest lower bound on the weakest edge."""
    lower_bound = _lower_bounds(payoffs)
    even = 0 if payoffs.margins else 0.5
    found: list[tuple[float, tuple[int, int, int]]] = []
    for a in range(len(lower_bound)):  # a beats b, b beats c, and c beats a
        floor = found[-1][0] if len(found) == _MOST else even
        beaten = a + np.flatnonzero(lower_bound[a, a:] > floor)
        beating = a + np.flatnonzero(lower_bound[a:, a] > floor)
        outer = np.minimum.outer(lower_bound[a, beaten], lower_bound[beating, a])
        weakest = np.minimum(outer, lower_bound[np.ix_(beaten, beating)])
        b, c = np.nonzero(weakest > floor)
        for at in np.argsort(-weakest[b, c], kind="stable")[:_MOST]:
            found.append((weakest[b[at], c[at]], (a, beaten[b[at]], beating[c[at]])))
        found = heapq.nlargest(_MOST, found, key=lambda each: each[0])
    return [_triad(payoffs, list(rows)) for _, rows in found]


def _triad(payoffs: Payoffs, rows: list[int]) -> Triad:
    edges = (rows, [*rows[1:], rows[0]])
    return Triad(
        snapshots=tuple(payoffs.snapshots[rows].tolist()),
        win_rates=tuple((payoffs.points[edges] / payoffs.counts[edges]).tolist()),
        margins=tuple(payoffs.margins.means[edges].tolist()) if payoffs.margins else (),
    )


def _lower_bounds(payoffs: Payoffs) -> Floats:
    """At a level that tightens with the number of triples that could seem cyclic.

    They are Student's for margins, and Wilson's for win rates.
    """
    from scipy.special import stdtrit

    met = (payoffs.counts > 0).astype(np.float32)
    directed_triples = float(((met @ met) * met).sum()) / 3
    level = min((_FALSE_ALARM / max(directed_triples, 1)) ** (1 / 3), _FALSE_ALARM)
    if margins := payoffs.margins:
        quantile = stdtrit(max(payoffs.rounds.sum() / 2 - len(met), 1), level)
        return np.asarray(np.nan_to_num(margins.means + quantile * margins.errors))
    rates = np.nan_to_num(payoffs.win_rates)
    z2_over_n = NormalDist().inv_cdf(level) ** 2 / np.maximum(payoffs.rounds, 1)
    half_width = np.sqrt(z2_over_n * rates * (1 - rates) + z2_over_n**2 / 4)
    return np.asarray((rates + z2_over_n / 2 - half_width) / (1 + z2_over_n))
