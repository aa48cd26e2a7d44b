"""A sign that learning has got stuck: matches that repeat."""

from collections import deque

import numpy as np

from selfplay_league.play.loop import Tick

_MATCHES = 200


class Repeats:
    """Tells matches apart by a sum over their actions, in which each step counts differently."""

    def __init__(self, copies: int) -> None:
        self._traces = np.zeros(copies)
        self._recent = deque[float](maxlen=_MATCHES)

    def add(self, tick: Tick) -> None:
        self._traces *= -0.9937
        for _, turn, choice in tick.moves:
            marks = choice.actions @ np.sqrt(np.arange(2, choice.actions.shape[1] + 2) + 0.1)
            marks = (marks + 1) * np.sqrt(turn.seats + 1.3)
            self._traces += np.bincount(turn.copies, marks, len(self._traces))
        if tick.finished:
            self._recent.extend(self._traces[tick.after.over].tolist())
            self._traces[tick.after.over] = 0

    @property
    def distinct(self) -> float | None:
        """The share of the last matches that differ from all the others."""
        return len(set(self._recent)) / _MATCHES if len(self._recent) == _MATCHES else None
