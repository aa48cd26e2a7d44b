"""Whether a candidate is better than a baseline: a sequential test on pairs of games.

Both tests are generalised likelihood ratios, and assume nothing about the luck that a pair shares.

- By `wins`, a pair earns the candidate 0, 0.5, 1, 1.5 or 2 points, and five bins count those.
- By `score`, it is a t-test of the pairs' mean margins. A lead is in normalised Elo: the mean
  margin as a multiple of one game's deviation, times 800 / ln 10. That needs no unit of score, and
  near an even game with no draws it is the usual Elo.
"""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from selfplay_league.core.errors import BadInput
from selfplay_league.core.leaderboard import Measure
from selfplay_league.core.records import Record
from selfplay_league.core.settings import GateSettings
from selfplay_league.ratings.arrays import Bools, Floats, numbered, sums
from selfplay_league.ratings.comparisons import compare
from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.estimate import Estimate
from selfplay_league.ratings.likelihood import ELO, ELO_PER_DEVIATION

Verdict = Literal["pass", "fail", "undecided", "continue"]

_SCORES = np.linspace(0, 1, 5)
# A candidate that often wins a little and rarely loses a lot looks good until its first loss.
_FEWEST_PAIRS_BY_SCORE = 100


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
    margin: Estimate | None = None
    """The candidate's score less the other's, in a game. If it is here, it decided the test."""

    @property
    def lead(self) -> str:
        """By the measure that was tested."""
        return f"a margin of {self.margin.mean:+.3g}" if self.margin else f"{self.elo:+.0f} Elo"


def add_pair(
    evidence: Evidence | None,
    pair: Entries,
    candidate: int,
    settings: GateSettings,
    measure: Measure,
) -> Evidence:
    """The evidence after one more round. A test keeps the measure that it began with."""
    bins = pair_bins(pair, candidate)
    if evidence:
        bins = [had + more for had, more in zip(evidence.bins, bins, strict=True)]
        measure = "score" if evidence.margin else "wins"
    if measure == "wins":
        return judge(bins, settings)
    own = pair.snapshot == candidate
    margin = _mean_over_matches(pair, own) - _mean_over_matches(pair, ~own)
    return judge(bins, settings, Estimate.of([margin], evidence.margin if evidence else None))


def _mean_over_matches(entries: Entries, rows: Bools) -> float:
    """Each match counts once, however many seats these rows hold in it."""
    match = numbered(entries.match[rows])[1]
    return float(np.mean(np.bincount(match, entries.score[rows]) / np.bincount(match)))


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


def judge(bins: Sequence[int], settings: GateSettings, margin: Estimate | None = None) -> Evidence:
    """The evidence so far: by the pairs' `margin` if that is given, and else by their wins.

    Ask after each pair or batch, until the verdict is not `continue`.
    """
    if len(bins) != len(_SCORES) or min(bins) < 0:
        raise BadInput(f"a gate needs five counts of pairs, from lost to won, not {list(bins)}")
    counts = np.array(bins, np.float64)
    pairs = int(sum(bins))
    if margin:
        llr = _margin_likelihood(margin, settings.elo1) - _margin_likelihood(margin, settings.elo0)
        fewest = min(_FEWEST_PAIRS_BY_SCORE, settings.max_pairs)
    else:
        loss_at_elo0 = _log_likelihood_loss(counts, settings.elo0)
        loss_at_elo1 = _log_likelihood_loss(counts, settings.elo1)
        llr = loss_at_elo0 - loss_at_elo1
        fewest = 0
    fail_at = math.log(settings.beta / (1 - settings.alpha))
    pass_at = math.log((1 - settings.beta) / settings.alpha)
    verdict: Verdict = "continue" if pairs < settings.max_pairs else "undecided"
    if pairs >= fewest and not fail_at < llr < pass_at:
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
        margin=margin,
    )


def _margin_likelihood(margin: Estimate, elo: float) -> float:
    """The log-likelihood of the likeliest normal distribution whose normalised Elo is `elo`.

    With d = a pair's mean / its deviation, u = mean / root mean square of the margins, and
    a = that root mean square / the deviation, it is n (log a - a^2 / 2 + d a u - d^2 / 2) and a
    constant. That is greatest at a = (d u + sqrt(d^2 u^2 + 4)) / 2.
    """
    d = math.sqrt(2) * elo / ELO_PER_DEVIATION
    u = margin.mean / (math.hypot(margin.mean, margin.deviation) or 1)
    a = (d * u + math.sqrt((d * u) ** 2 + 4)) / 2
    return margin.rounds * (math.log(a) - a**2 / 2 + d * a * u - d**2 / 2)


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

    low = (1 - 1e-12) / (mean - 1)
    high = (1 - 1e-12) / mean
    if derivative(low) <= 0:
        multiplier = low
    elif derivative(high) >= 0:
        multiplier = high
    else:
        multiplier = brentq(derivative, low, high)
    return float(counts @ np.log1p(multiplier * excess))
