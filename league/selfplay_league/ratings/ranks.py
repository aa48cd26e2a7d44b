"""How sure the order is, from draws of the ratings' joint error."""

import numpy as np

from selfplay_league.ratings.arrays import Floats, Ints

DRAWS = 1000  # each is also used mirrored


def rank_odds(elo: Floats, errors: Floats) -> tuple[Ints, Ints, Floats]:
    """The ends of each one's 95% interval of ranks, and its chance of being first.

    `errors` is `[draws, snapshots]`.
    """
    snapshots = len(elo)
    order = np.argsort(-np.concatenate([elo + errors, elo - errors]), axis=1)
    ranks = np.empty(order.shape, np.int32)
    np.put_along_axis(ranks, order, np.arange(1, snapshots + 1, dtype=np.int32), axis=1)
    ranks = np.sort(np.ascontiguousarray(ranks.T), axis=1)
    tail = len(order) // 40
    firsts = np.bincount(order[:, 0], minlength=snapshots)
    return (
        ranks[:, tail].astype(np.int64),
        ranks[:, -1 - tail].astype(np.int64),
        firsts / len(order),
    )
