"""Choosing the pairs that rated rounds are played between."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass

# The gap in mu at which an opponent is drawn 1/e as often as an equal one.
_CLOSE = 8.0


@dataclass(frozen=True)
class Contender:
    id: int
    mu: float
    matches: int
    anchor: bool


def place(
    newcomer: int, others: Sequence[Contender], done: int, rounds: int, rng: random.Random
) -> list[tuple[int, int]]:
    """Pair a newcomer twice with each anchor, and then with snapshots, the strong ones most.

    A new snapshot is usually about as good as the best, and its own rating says nothing yet.
    It has played `done` rounds of its placement already.
    """
    anchors = [other for other in others if other.anchor] * 2
    rivals = [other for other in others if not other.anchor] or others
    best = max(rival.mu for rival in rivals)
    opponents = [*anchors[done:], *_near(best, rivals, rounds, rng)]
    return [(newcomer, opponent.id) for opponent in opponents[:rounds]]


def spread(
    contenders: Sequence[Contender], rounds: int, rng: random.Random
) -> list[tuple[int, int]]:
    """Give each round to whoever has played least, against an opponent of similar rating."""
    played = {contender.id: contender.matches for contender in contenders}
    pairs = []
    for _ in range(rounds):
        first = min(contenders, key=lambda contender: played[contender.id])
        others = [other for other in contenders if other is not first]
        [second] = _near(first.mu, others, 1, rng)
        played[first.id] += 2
        played[second.id] += 2
        pairs.append((first.id, second.id))
    return pairs


def filled(
    pair: tuple[int, int], field: Sequence[Contender], size: int, rng: random.Random
) -> tuple[int, ...]:
    others = [each.id for each in field if each.id not in pair]
    return (*pair, *rng.sample(others, min(size - 2, len(others))))


def partner(contenders: Sequence[Contender], rng: random.Random) -> int:
    """Someone to fill the other seats of a round: any of the role, the strong ones most."""
    [drawn] = _near(max(contender.mu for contender in contenders), contenders, 1, rng)
    return drawn.id


def _near(mu: float, others: Sequence[Contender], k: int, rng: random.Random) -> list[Contender]:
    weights = [math.exp(-abs(other.mu - mu) / _CLOSE) for other in others]
    return rng.choices(others, weights, k=k)
