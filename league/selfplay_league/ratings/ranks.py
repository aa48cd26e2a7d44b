"""How sure the order is, from draws of the ratings' joint error."""

from typing import NamedTuple

import numpy as np

from selfplay_league.ratings.arrays import Floats, Ints

DRAWS = 1000  # each is also used mirrored


class RankOdds(NamedTuple):
    """The ends of each one's 95% interval of ranks, and its chance of being first."""

    low: Ints  # [snapshots]
    high: Ints  # [snapshots]
    p_best: Floats  # [snapshots]


def rank_odds(ratings: Floats, errors: Floats) -> RankOdds:
    """`ratings` is `[snapshots]`, and `errors` is `[draws, snapshots]`."""
    snapshots = len(ratings)
    order = np.argsort(-np.concatenate([ratings + errors, ratings - errors]), axis=1)
    ranks = np.empty(order.shape, np.int32)
    np.put_along_axis(ranks, order, np.arange(1, snapshots + 1, dtype=np.int32), axis=1)
    ranks = np.sort(np.ascontiguousarray(ranks.T), axis=1)
    tail = len(order) // 40
    firsts = np.bincount(order[:, 0], minlength=snapshots)
    return RankOdds(
        low=ranks[:, tail].astype(np.int64),
        high=ranks[:, -1 - tail].astype(np.int64),
        p_best=firsts / len(order),
    )
