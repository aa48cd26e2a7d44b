"""Who sits where. A lineup is data: a policy's key for each seat, never a callback."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from selfplay_league.games.spec import RoleSpec

Lineup = tuple[int, ...]

# Snapshots go by their ids, which are positive.
LEARNER = 0

_SEED_BITS = 53  # as many as a JSON reader that has only doubles keeps


class Fixture(NamedTuple):
    """A match yet to be played."""

    lineup: Lineup
    seed: int
    opening: int = 0  # how many first steps are played at random


def new_seed(rng: random.Random) -> int:
    return rng.getrandbits(_SEED_BITS)


def plan_round(role: RoleSpec, contenders: Sequence[int], seed: int) -> list[Fixture]:
    """One match per contender, all on one seed, in which each contender has each seat once.

    Where seats compete, contenders alternate around the table, which also keeps partners
    together in games like bridge. Elsewhere each contender plays a match of its own.
    """
    stride = 1 if role.competitive else 0
    seats, count = range(len(role.seats)), len(contenders)
    return [
        Fixture(tuple(contenders[(shift + stride * seat) % count] for seat in seats), seed)
        for shift in range(count)
    ]


def training_fixtures(
    role: RoleSpec, opponents: Sequence[int], mirror: float, opening: int, rng: random.Random
) -> Iterator[Fixture]:
    """Endless matches: the learner in every seat, or in one among frozen `opponents`."""
    seats = len(role.seats)
    while True:
        if not opponents or rng.random() < mirror:
            lineup = [LEARNER] * seats
        else:
            lineup = rng.choices(opponents, k=seats)
            lineup[rng.randrange(seats)] = LEARNER
        yield Fixture(tuple(lineup), new_seed(rng), rng.randint(0, opening))
