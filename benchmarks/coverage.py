"""How often the 95% intervals hold the truth under the scheduler. Takes `LEAGUES PLAYERS`."""

import sys

import numpy as np

from tests.league.ratings.leagues import scheduled

# Contenders in a round, and the rounds that a snapshot has had at each refit.
PLANS = {2: [2, 6, 12, 24, 40, 60], 8: [2, 6, 12, 24, 40]}


def measure(k, leagues, players):
    """The first seat is worth 40 Elo, and a random share of rounds repeat their first result."""
    batches = (np.diff(PLANS[k], prepend=0) * players // k).tolist()
    hits = np.zeros((len(PLANS[k]), 5))
    for seed in range(leagues):
        rng = np.random.default_rng([k, seed])
        elo = rng.normal(0, 200, players)
        truth, ranks = elo - elo.mean(), (-elo).argsort().argsort() + 1
        conditions = {"seat_elo": 40.0 * (np.arange(k) == 0), "shared_luck": rng.random()}
        for at, (fit, _) in enumerate(scheduled(elo, k, batches, rng, **conditions)):
            first = next(iter(fit.ratings.values()))
            hits[at] += [
                np.mean([r.elo_low <= truth[id] <= r.elo_high for id, r in fit.ratings.items()]),
                np.mean([r.rank_low <= ranks[id] <= r.rank_high for id, r in fit.ratings.items()]),
                fit.seats[0].elo_low <= 40 - 40 / k <= fit.seats[0].elo_high,
                first.p_best,
                ranks[first.snapshot] == 1,
            ]
    for rounds, (elo, rank, seat, said, was) in zip(PLANS[k], hits / leagues, strict=True):
        print(
            f"{k} sides, {rounds} rounds a snapshot, {leagues} leagues of {players}: "
            f"elo {elo:.1%}, rank {rank:.1%}, seat {seat:.1%}; "
            f"the first has p_best {said:.0%} and is best in {was:.0%}"
        )


if __name__ == "__main__":
    leagues, players = map(int, sys.argv[1:] or (1000, 16))
    for k in PLANS:
        measure(k, leagues, players)
