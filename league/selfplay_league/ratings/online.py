"""The live rating: openskill's Plackett-Luce model, updated once a round."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from openskill.models import PlackettLuce

# Snapshots never change, so nothing is added to their uncertainty between rounds.
_MODEL = PlackettLuce(tau=0.0)


class Skill(NamedTuple):
    mu: float = _MODEL.mu
    sigma: float = _MODEL.sigma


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
    ranks: list[float] = [sum(other > own for other in rounded) for own in rounded]
    teams = [[_MODEL.rating(*skills[snapshot])] for snapshot in snapshots]
    rated = zip(snapshots, _MODEL.rate(teams, ranks=ranks), strict=True)
    return {snapshot: Skill(rating.mu, rating.sigma) for snapshot, [rating] in rated}
