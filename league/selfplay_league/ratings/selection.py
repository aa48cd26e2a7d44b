"""Which members of a population copy which, by the matches of one contest.

This is truncation selection (Jaderberg and others, 2017, arXiv:1711.09846) with a test added: one
of the last copies one of the first only if the fit puts it surely behind that one.
"""

import math
import random
from collections.abc import Collection, Sequence
from functools import cache
from statistics import NormalDist
from typing import NamedTuple

from selfplay_league.core.leaderboard import Gap, Measure
from selfplay_league.core.population import PopulationSettings
from selfplay_league.ratings.comparisons import compare
from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.refit import Rating, fit_solution
from selfplay_league.ratings.scales import Z
from selfplay_league.ratings.solution import Solution


class Placing(NamedTuple):
    snapshot: int
    rank: int
    leader: int
    """The one that it copies, or else the first."""
    gap: Gap
    """Its rating less that leader's."""
    is_among_last: bool
    copies: bool


def placings(
    entries: Entries,
    field: Sequence[int],
    measure: Measure,
    rules: PopulationSettings,
    rng: random.Random,
    uncopyable: Collection[int] = (),
) -> list[Placing]:
    """Best first, for those of the `field` that have played."""
    comparisons = compare(entries)
    if not len(comparisons.pair):
        return []
    solution = Solution(comparisons, field)

    @cache
    def beside(anchor: int | None) -> dict[int, Rating]:
        """With a leader as the anchor, each interval is that of the gap to it."""
        return fit_solution(solution, anchor, measure).ratings

    ranked = [id for id, each in beside(None).items() if each.rank]
    if len(ranked) < 2:
        return []
    count = min(math.ceil(round(rules.share * len(ranked), 9)), len(ranked) // 2)
    leaders = [id for id in ranked[:count] if id not in uncopyable]
    # Any of the others might have led by luck, so the risk is shared out among them (Bonferroni).
    quantile = NormalDist().inv_cdf(1 - (1 - rules.confidence) / (len(ranked) - 1))

    found = []
    for rank, id in enumerate(ranked, 1):
        ahead = []
        is_among_last = rank > len(ranked) - count
        if is_among_last:
            ahead = [each for each in leaders if _is_surely_behind(beside(each)[id], quantile)]
        leader = rng.choice(ahead) if ahead else ranked[0]
        gap = _gap(beside(leader)[id])
        found.append(Placing(id, rank, leader, gap, is_among_last, copies=bool(ahead)))
    return found


def _gap(rating: Rating) -> Gap:
    if rating.margin is None or rating.margin_low is None or rating.margin_high is None:
        return Gap(measure="wins", value=rating.elo, low=rating.elo_low, high=rating.elo_high)
    return Gap(measure="score", value=rating.margin, low=rating.margin_low, high=rating.margin_high)


def _is_surely_behind(rating: Rating, quantile: float) -> bool:
    """Whether its gap is below 0 even at the top of its 95% interval, stretched to `quantile`."""
    gap = _gap(rating)
    top = gap.value + (gap.high - gap.value) * quantile / Z
    return rating.caveat != "unconnected" and round(top, 9) < 0
