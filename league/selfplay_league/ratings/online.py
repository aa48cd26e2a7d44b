"""The live rating: openskill's Plackett-Luce model, updated once a round."""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple, Self

from openskill.models import PlackettLuce, PlackettLuceRating

# Snapshots never change, so nothing is added to their uncertainty between rounds.
_MODEL = PlackettLuce(tau=0.0)

RoundScores = Mapping[int, Sequence[float]]  # each contender's score in each of its matches


class Live(NamedTuple):
    """All that moves with each round."""

    mu: float = _MODEL.mu
    sigma: float = _MODEL.sigma
    matches: int = 0
    score_sum: float = 0


def advanced(before: Mapping[int, Live], rounds: Iterable[RoundScores]) -> dict[int, Live]:
    """The ratings after these rounds, whose contenders `before` must all have."""
    now = dict(before)
    for scores in rounds:
        now |= _after_round(now, scores)
    return now


class _Teams(list[list[PlackettLuceRating]]):
    """Made for one round, so openskill need not spend a quarter of its time copying them."""

    def __deepcopy__(self, _: object) -> Self:
        return self


def _after_round(before: Mapping[int, Live], scores: RoundScores) -> dict[int, Live]:
    """Contenders are ranked by their mean scores."""
    ids = sorted(scores)
    # Rounding keeps a tie a tie when the same scores were summed in another order.
    means = [round(fmean(scores[id]), 9) for id in ids]
    if not all(map(math.isfinite, means)):
        raise ValueError(f"openskill would take these scores and rate them as NaN: {scores}")
    teams: list[list[PlackettLuceRating]] = _Teams([_MODEL.rating(*before[id][:2])] for id in ids)
    if len(ids) > 1:
        # openskill cuts ranks to whole numbers, so scores cannot stand in for them.
        best_first = sorted(means, reverse=True)
        teams = _MODEL.rate(teams, ranks=[best_first.index(own) for own in means])
    after = {}
    for id, [rating] in zip(ids, teams, strict=True):
        after[id] = Live(
            mu=rating.mu,
            sigma=rating.sigma,
            matches=before[id].matches + len(scores[id]),
            score_sum=before[id].score_sum + sum(scores[id]),
        )
    return after
