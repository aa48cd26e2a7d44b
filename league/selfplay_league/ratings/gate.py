"""Whether a candidate is better than a baseline: a sequential test on pairs of games.

A pair earns the candidate 0, 0.5, 1, 1.5 or 2 points, and the five bins count those. The test is
the generalised likelihood ratio, so it assumes nothing about draws or the luck that a pair shares.
"""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from selfplay_league.core.errors import BadInput
from selfplay_league.core.records import Record
from selfplay_league.core.settings import GateSettings
from selfplay_league.ratings.arrays import Floats, sums
from selfplay_league.ratings.comparisons import compare
from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.likelihood import ELO

Verdict = Literal["pass", "fail", "undecided", "continue"]

_SCORES = np.linspace(0, 1, 5)


class Evidence(Record):
    verdict: Verdict
    bins: list[int]
    pairs: int
    llr: float
    """The log-likelihood ratio of `elo1` to `elo0`."""
    fail_at: float
    pass_at: float
    elo: float
    """The candidate's lead, with one drawn pair added. Stopping early tends to overstate it."""


def pair_bins(entries: Entries, candidate: int) -> list[int]:
    """Bin rounds between the candidate and one other. Bins of separate batches add up."""
    comparisons = compare(entries)
    ids = comparisons.sides.snapshots
    if len(ids) and (len(ids) != 2 or candidate not in ids):
        raise BadInput(f"a gate's games are between {candidate} and one other, not {ids.tolist()}")
    first = ids[comparisons.representative[comparisons.first]][comparisons.pair] == candidate
    games = np.bincount(comparisons.round)
    won = np.where(first, comparisons.outcome, 1 - comparisons.outcome)
    scores = sums(comparisons.round, won, len(games))[games > 0] / games[games > 0]
    return [int(count) for count in np.bincount(np.rint(4 * scores).astype(int), minlength=5)]


def judge(bins: Sequence[int], settings: GateSettings) -> Evidence:
    """The evidence so far. Ask after each pair or batch, until the verdict is not `continue`."""
    if len(bins) != len(_SCORES) or min(bins) < 0:
        raise BadInput(f"a gate needs five counts of pairs, from lost to won, not {list(bins)}")
    counts = np.array(bins, np.float64)
    pairs = int(sum(bins))
    llr = _log_likelihood_loss(counts, settings.elo0) - _log_likelihood_loss(counts, settings.elo1)
    fail_at = math.log(settings.beta / (1 - settings.alpha))
    pass_at = math.log((1 - settings.beta) / settings.alpha)
    verdict: Verdict = "continue" if pairs < settings.max_pairs else "undecided"
    if not fail_at < llr < pass_at:
        verdict = "pass" if llr > 0 else "fail"
    points = float(counts @ _SCORES)
    return Evidence(
        verdict=verdict,
        bins=list(bins),
        pairs=pairs,
        llr=llr,
        fail_at=fail_at,
        pass_at=pass_at,
        elo=ELO * math.log((points + 0.5) / (pairs - points + 0.5)),
    )


def _log_likelihood_loss(counts: Floats, elo: float) -> float:
    """The log-likelihood lost by the likeliest five chances whose mean score is that of `elo`.

    Those are `frequency / (1 + multiplier * (score - mean))`, for a Lagrange multiplier. At either
    end of its range, what is left of the mass goes to an outer bin that is still empty.
    """
    from scipy.optimize import brentq

    mean = 1 / (1 + math.exp(-elo / ELO))
    excess = _SCORES - mean

    def derivative(multiplier: float) -> float:
        return float(counts @ (excess / (1 + multiplier * excess)))

    low, high = (1 - 1e-12) / (mean - 1), (1 - 1e-12) / mean
    if derivative(low) <= 0:
        multiplier = low
    elif derivative(high) >= 0:
        multiplier = high
    else:
        multiplier = brentq(derivative, low, high)
    return float(counts @ np.log1p(multiplier * excess))
