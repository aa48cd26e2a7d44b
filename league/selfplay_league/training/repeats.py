"""A sign that learning has got stuck: matches that repeat."""

from collections import deque
from functools import cache

import numpy as np
from numpy.typing import NDArray

from selfplay_league.play.loop import Tick

_MATCHES = 200


@cache
def _column_weights(width: int) -> NDArray[np.float64]:
    return np.asarray(np.sqrt(np.arange(2, width + 2) + 0.1))


class Repeats:
    """Tells matches apart by a hash of their actions: a sum in which each step, seat and column
    has its own weight. The weights are arbitrary, and only need to differ from each other.
    """

    def __init__(self, copies: int) -> None:
        self._hashes = np.zeros(copies)
        self._recent = deque[float](maxlen=_MATCHES)

    def add(self, tick: Tick) -> None:
        self._hashes *= -0.9937
        for _, turn, choice in tick.moves:
            terms = np.dot(choice.actions, _column_weights(choice.actions.shape[1]))
            np.add.at(self._hashes, turn.copies, (terms + 1) * np.sqrt(turn.seats + 1.3))
        if tick.finished:
            over = np.flatnonzero(tick.after.over)
            self._recent.extend(self._hashes[over[-_MATCHES:]].tolist())
            self._hashes[over] = 0

    @property
    def distinct(self) -> float | None:
        """The share of the last matches that differ from all the others."""
        return len(set(self._recent)) / _MATCHES if len(self._recent) == _MATCHES else None
