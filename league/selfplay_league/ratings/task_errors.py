"""How sure weighted task scores are.

The seats of a round share a map, their tasks and each other, so the round is the unit of chance.
Seats' scores are weighted so that a snapshot's mean over a round estimates its weighted score. The
spread of those means therefore gives that score's error, whatever ties the seats together.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from selfplay_league.ratings.arrays import Floats, Ints
from selfplay_league.ratings.entries import Entries

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_FULL_SCORE = 100.0
_WIDEST_DEVIATION = _FULL_SCORE / 2  # of any number from 0 to 100


class TaskErrors(NamedTuple):
    influence: "csr_array"  # [snapshots, rounds]: each round's part in the error
    unseen: Floats  # [snapshots]: variance that the rounds cannot show
    freedom: Floats  # [snapshots]

    def covariance(self, rows: Ints) -> Floats:
        """`[rows, rows]`. Snapshots that met share the luck of those rounds."""
        own = self.influence[rows]
        return np.asarray((own @ own.T).toarray() + np.diag(self.unseen[rows]))

    def quantiles(self) -> Floats:
        """`[snapshots]`: Student's, for a 95% interval."""
        from scipy.special import stdtrit

        return np.asarray(stdtrit(self.freedom, 0.975))

    def intervals(self, scores: Floats) -> tuple[Floats, Floats]:
        """The low and the high ends. All are `[snapshots]`."""
        variance = self.influence.power(2).sum(axis=1) + self.unseen
        half_width = self.quantiles() * np.sqrt(variance)
        return np.maximum(scores - half_width, 0), np.minimum(scores + half_width, _FULL_SCORE)


def task_errors(
    entries: Entries, snapshots: Sequence[int], round_weights: Floats | None = None
) -> TaskErrors:
    """Each of the `snapshots` has played. `round_weights` go by a round's number, and are even
    unless given.

    Let y be a snapshot's mean in a round, w the rounds' weights scaled to sum to 1, and m the sum
    of w y. The variance of m is the cluster-robust sum of (w (y - m))^2 / (1 - 2 w + sum of w^2),
    whose divisor undoes the pull of m towards each y. Its degrees of freedom are
    (sum of w^2)^2 / (sum of w^4) - 1. With n even weights, these are s^2 / n and n - 1.

    The unseen variance is ours. A run of equal rounds is no certainty, so one seat more is taken to
    be wholly unknown. After a single round, the whole score is.
    """
    from scipy.sparse import csr_array

    ids = np.asarray(snapshots, np.int64)
    by_id = np.argsort(ids)
    listed = np.isin(entries.snapshot, ids)
    seat_row = by_id[np.searchsorted(ids[by_id], entries.snapshot[listed])]  # [seats]
    rounds, seat_column = np.unique(entries.round[listed], return_inverse=True)

    # A cell is one snapshot in one round.
    cells, seat_cell = np.unique(seat_row * len(rounds) + seat_column, return_inverse=True)
    row, column = np.divmod(cells, len(rounds))
    mean = np.bincount(seat_cell, entries.score[listed]) / np.bincount(seat_cell)
    weight = np.ones(len(cells)) if round_weights is None else round_weights[rounds[column]]
    weight = weight / np.bincount(row, weight)[row]

    has_one_round = np.bincount(row) == 1
    squared_weights = np.bincount(row, weight**2)
    residual = mean - np.bincount(row, weight * mean)[row]
    divisor = np.where(has_one_round[row], 1, 1 - 2 * weight + squared_weights[row])
    influence = weight * residual / np.sqrt(divisor)
    unknown_share = np.where(has_one_round, 1, 1 / np.bincount(seat_row))
    return TaskErrors(
        influence=csr_array((influence, (row, column)), shape=(len(ids), len(rounds))),
        unseen=(_WIDEST_DEVIATION * unknown_share) ** 2,
        freedom=np.maximum(squared_weights**2 / np.bincount(row, weight**4) - 1, 1),
    )
