"""Matches needed to name the best of 32, by the scheduler and by round robin; and planning time."""

import itertools
import random
import sys
import time

import numpy as np

from selfplay_league.matchmaking.schedule import Contender, spread
from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.refit import refit
from tests.league.ratings.leagues import play, scheduled, with_leader

PLAYERS = 32
ALL_PAIRS = list(itertools.combinations(range(PLAYERS), 2))
BATCH, BATCHES = 250, 12
CYCLES = [8, 12, 16, 20, 24, 28]


def by_scheduler(elo, rng):
    for fit, entries in scheduled(elo, 2, [BATCH] * BATCHES, rng):
        yield len(entries) // 2, next(iter(fit.ratings))


def by_round_robin(elo, rng):
    entries = play(elo, ALL_PAIRS * CYCLES[-1], rng)
    for cycles in CYCLES:
        matches = 2 * cycles * len(ALL_PAIRS)
        so_far = Entries(**{name: each[: 2 * matches] for name, each in vars(entries).items()})
        yield matches, next(iter(refit(so_far).ratings))


def matches_needed(method, leagues):
    """Where the share of leagues whose first is the true best last rises through 95%."""
    right = []
    for seed in range(leagues):
        rng = np.random.default_rng(seed)
        elo = with_leader(PLAYERS, rng)
        matches, named = np.transpose(list(method(elo, rng)))
        right.append(named == elo.argmax())
    shares = np.mean(right, axis=0)
    print(method.__name__, *(f"{m:,}: {s:.1%}" for m, s in zip(matches, shares, strict=True)))
    if shares[-1] < 0.95 or shares.min() >= 0.95:
        return np.nan
    at = np.flatnonzero(shares < 0.95)[-1]
    return np.interp(0.95, shares[at : at + 2], matches[at : at + 2])


def planning_time():
    rng = random.Random(0)
    field = [Contender(id, 200, rng.gauss(0, 400), 30) for id in range(1000)]
    for size in (2, 8):
        start = time.process_time()
        spread(field, 50, size, rng)
        print(f"50 rounds of {size} among 1,000: {(time.process_time() - start) * 1000:.0f} ms")


if __name__ == "__main__":
    leagues = int(sys.argv[1]) if sys.argv[1:] else 400
    ours, theirs = (matches_needed(each, leagues) for each in (by_scheduler, by_round_robin))
    print(f"95% of {leagues} leagues: {ours:,.0f} matches, {ours / theirs:.0%} of {theirs:,.0f}")
    planning_time()
