"""Which snapshots fill frozen seats. A sampler is a pure function from candidates to weights."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from selfplay_league.core.settings import OpponentSettings

# Snapshots go by their ids, which are positive. As a weight's key, this is the learner itself.
LEARNER = 0

Weights = dict[int, float]


class Candidate(NamedTuple):
    """A snapshot, as one learner knows it. Samplers get them oldest first."""

    id: int
    player: str
    own: bool
    """Whether it is the learner's own."""
    win_rate: float | None = None
    """The learner's against it: 0.5 until they meet, and None where the game has no such thing."""
    elo: float | None = None
    quality: float = 0
    nash: float = 0
    """Its weight in the equilibrium among the candidates, if the `nash` sampler is in use."""
    trained_by: str | None = None
    """The sampler of its learner, if it has one."""


Sampler = Callable[[Sequence[Candidate], OpponentSettings], Weights]

# From p, the learner's win rate against a snapshot, to that snapshot's weight.
_PRIORITIES: dict[str, Callable[[float], float]] = {
    "hard": lambda p: (1 - p) ** 2,
    "even": lambda p: p * (1 - p),
    "capped": lambda p: min(0.5, 1 - p),
}


def normalised(weights: Mapping[int, float], total: float = 1) -> Weights:
    """Equal, if all are zero."""
    whole = sum(weights.values())
    if not whole:
        return {id: total * (1 / len(weights)) for id in weights}
    return {id: total * (weight / whole) for id, weight in weights.items()}


def mixed(*parts: Weights) -> Weights:
    total: Weights = defaultdict(float)
    for part in parts:
        for id, weight in part.items():
            total[id] += weight
    return dict(total)


def newest(candidates: Sequence[Candidate], count: int) -> list[Candidate]:
    """Of each player, so that a bot or an upload never ages out."""
    later: Counter[str] = Counter(each.player for each in candidates)
    kept = []
    for each in candidates:
        later[each.player] -= 1
        if later[each.player] < count:
            kept.append(each)
    return kept


def by_priority(candidates: Sequence[Candidate], priority: str, total: float = 1) -> Weights:
    weigh = _PRIORITIES[priority]
    return normalised({each.id: weigh(each.win_rate or 0) for each in candidates}, total)


def latest(candidates: Sequence[Candidate], settings: OpponentSettings) -> Weights:
    return {each.id: 1 for each in newest(candidates, 1)}


def window(candidates: Sequence[Candidate], settings: OpponentSettings) -> Weights:
    return {each.id: 1 for each in newest(candidates, settings.window)}


def uniform(candidates: Sequence[Candidate], settings: OpponentSettings) -> Weights:
    return {each.id: 1 for each in candidates}


def prioritised(candidates: Sequence[Candidate], settings: OpponentSettings) -> Weights:
    return by_priority(candidates, settings.priority)


def quality(candidates: Sequence[Candidate], settings: OpponentSettings) -> Weights:
    best = max(each.quality for each in candidates)
    return {each.id: math.exp(each.quality - best) for each in candidates}


def lowered_quality(before: float, wins: float, candidates: int, share: float) -> float:
    """OpenAI Five's rule, for a snapshot that had `share` of the frozen seats."""
    return before - 0.01 * wins / (candidates * share)


def nash(candidates: Sequence[Candidate], settings: OpponentSettings) -> Weights:
    return {each.id: each.nash for each in candidates}


def rating(candidates: Sequence[Candidate], settings: OpponentSettings) -> Weights:
    """By how even the ratings say a match would be. The learner has its newest snapshot's."""
    rated = [each.elo for each in candidates if each.own and each.elo is not None]
    own_elo = rated[-1] if rated else 0.0
    weights = {}
    for each in candidates:
        gap = 0 if each.elo is None else abs(each.elo - own_elo)
        odds = 10 ** min(gap / 400, 9)  # of the stronger; capped, so that it cannot overflow
        weights[each.id] = _PRIORITIES["even"](1 / (1 + odds))
    return weights


def drawn(weights: Mapping[int, float], most: int, rng: random.Random) -> Weights:
    """At most so many snapshots for one part, with shares whose expectation is their weights."""
    wanted = normalised({id: weight for id, weight in weights.items() if weight > 0})
    if len(wanted) <= most:
        return wanted
    [places] = systematic_sample(list(wanted.values()), most, [rng.random()])
    ids = list(wanted)
    return normalised(Counter(ids[place] for place in places))


def systematic_sample(weights: Sequence[float], count: int, starts: ArrayLike) -> NDArray[np.intp]:
    """`[starts, count]` evenly spaced draws, so that each weight gets within one of its due."""
    totals = np.cumsum(weights)
    points = (np.reshape(starts, (-1, 1)) + np.arange(count)) * (totals[-1] / count)
    return np.asarray(np.searchsorted(totals[:-1], points, side="right"))
