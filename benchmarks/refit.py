"""The refit's CPU time and memory, beside choix. Takes `SNAPSHOTS MATCHES SIDES`."""

import resource
import sys
import time
from dataclasses import replace

import choix
import numpy as np

from selfplay_league.ratings.entries import NONE
from selfplay_league.ratings.likelihood import ELO
from selfplay_league.ratings.refit import refit
from tests.league.ratings.leagues import play, record


def league(snapshots, matches, k):
    """Contenders are drawn uniformly, the slowest case: few pairs repeat."""
    rng = np.random.default_rng(0)
    strides = rng.integers(1, snapshots // k, (matches // k, k))
    contenders = (rng.integers(snapshots, size=(matches // k, 1)) + strides.cumsum(1)) % snapshots
    if k == 2:
        contenders[:, 1] = (contenders[:, 0] + rng.integers(1, snapshots, matches // 2)) % snapshots
    return play(rng.normal(0, 300, snapshots), contenders, rng, 30.0 * (np.arange(k) == 0))


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def beside_choix(entries, snapshots):
    """choix has no seats, and gives point values only."""
    fit, ours = timed(refit, replace(entries, seat=np.full(len(entries), NONE)))
    winner_first = np.argsort(-entries.score.reshape(-1, 2))
    wins = np.take_along_axis(entries.snapshot.reshape(-1, 2), winner_first, axis=1).tolist()
    strengths, theirs = timed(choix.ilsr_pairwise, snapshots, wins)
    elo = (strengths - strengths.mean()) * ELO
    gap = max(abs(rating.elo - elo[id]) for id, rating in fit.ratings.items())
    print(f"no seats: {ours:.2f} s; choix.ilsr_pairwise {theirs:.1f} s; within {gap:.1e} Elo")


if __name__ == "__main__":
    snapshots, matches, k = map(int, sys.argv[1:] or (1000, 1_000_000, 2))
    entries = league(snapshots, matches, k)
    refit(record((1, 2, 1, 1)))  # imports scipy
    small = matches * k <= 2_000_000
    cases = {"by wins": (entries, "wins"), "by score": (entries, "score")}
    if k == 2:
        won = entries.score.reshape(-1, 2).argsort(axis=1).ravel().astype(float)
        cases["only won or lost"] = (replace(entries, score=won), "wins")
    print(f"{snapshots:,} snapshots, {matches:,} matches of {k}")
    for name, (results, measure) in cases.items():
        runs = [timed(refit, results, None, None, measure)[1] for _ in range(3 if small else 1)]
        print(f"{name}: {', '.join(f'{seconds:.2f}' for seconds in runs)} s")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(f"peak {peak:,.0f} MB, with {len(entries) * 48 / 1e6:,.0f} MB of entries")
    if small and k == 2:
        beside_choix(entries, snapshots)
