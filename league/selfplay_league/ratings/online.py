"""The live rating: openskill's Plackett-Luce model, updated once a round."""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple, Self

from openskill.models import PlackettLuce, PlackettLuceRating

# Snapshots never change, so nothing is added to their uncertainty between rounds.
_MODEL = PlackettLuce(tau=0.0)

RoundScores = Mapping[int, Sequence[float]]  # each contender's score in each of its matches


class Skill(NamedTuple):
    mu: float = _MODEL.mu
    sigma: float = _MODEL.sigma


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
        skills = {id: Skill(now[id].mu, now[id].sigma) for id in scores}
        for id, skill in rate_round(skills, {id: fmean(own) for id, own in scores.items()}).items():
            was, own = now[id], scores[id]
            now[id] = Live(*skill, was.matches + len(own), was.score_sum + sum(own))
    return now


class _Teams(list[list[PlackettLuceRating]]):
    """Made for one round, so openskill need not spend a quarter of its time copying them."""

    def __deepcopy__(self, _: object) -> Self:
        return self


def rate_round(skills: Mapping[int, Skill], scores: Mapping[int, float]) -> dict[int, Skill]:
    """The new skill of each snapshot, given its mean score over one round."""
    if not all(map(math.isfinite, scores.values())):
        raise ValueError(f"openskill would take these scores and rate them as NaN: {scores}")
    snapshots = sorted(scores)
    if len(snapshots) < 2:
        return {snapshot: skills[snapshot] for snapshot in snapshots}
    # Rounding keeps a tie a tie when the same scores were summed in another order.
    rounded = [round(scores[snapshot], 9) for snapshot in snapshots]
    # openskill cuts ranks to whole numbers, so scores cannot stand in for them.
    best_first = sorted(rounded, reverse=True)
    ranks: list[float] = [best_first.index(own) for own in rounded]
    teams = _Teams([_MODEL.rating(*skills[snapshot])] for snapshot in snapshots)
    rated = zip(snapshots, _MODEL.rate(teams, ranks=ranks), strict=True)
    return {snapshot: Skill(rating.mu, rating.sigma) for snapshot, [rating] in rated}
