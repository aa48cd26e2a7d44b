"""Finished matches, put back in the order in which they began.

Short matches finish first, so a running mean in the order of finishing would favour them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfplay_league.play.loop import FinishedMatches


class MatchRows(NamedTuple):
    numbers: NDArray[np.int64]
    steps: NDArray[np.int64]
    lineups: NDArray[np.int64]  # [matches, seats], as the next two are
    scores: NDArray[np.float64]
    returns: NDArray[np.float64]

    def at(self, rows: NDArray[np.intp]) -> "MatchRows":
        return MatchRows._make(column.take(rows, axis=0) for column in self)


class StartOrder:
    def __init__(self) -> None:
        self._held: list[MatchRows] = []
        self._next = 0  # the number of the first match that has not been released

    def release(self, finished: FinishedMatches) -> MatchRows | None:
        """Take these in, and give out every match that no running one began before."""
        self._held.append(
            MatchRows(
                numbers=finished.numbers,
                steps=finished.steps,
                lineups=finished.fixtures.lineups,
                scores=finished.scores,
                returns=finished.returns,
            )
        )
        if self._next not in finished.numbers:
            return None
        held = MatchRows._make(map(np.concatenate, zip(*self._held, strict=True)))
        order = np.argsort(held.numbers, kind="stable")
        # Numbers are distinct, so after the first gap none is in its place.
        due = np.count_nonzero(held.numbers[order] == self._next + np.arange(len(order)))
        self._held = [held.at(order[due:])]
        self._next += int(due)
        return held.at(order[:due])
