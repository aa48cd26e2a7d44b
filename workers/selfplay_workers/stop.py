"""A request to stop, which threads and the processes of Celery's pool all see."""

import math
import time

import billiard


class Stop:
    """Half of `grace` is for the job to save itself, and half for sending what it saved."""

    def __init__(self, grace: float) -> None:
        self.grace = grace
        # No lock, so that a process killed while it looks cannot block the others.
        self._asked_at = billiard.RawValue("d", math.inf)

    def ask(self) -> None:
        self._asked_at.value = min(self._asked_at.value, time.monotonic())

    @property
    def asked(self) -> bool:
        return self._seconds_since_asked() >= 0

    @property
    def is_too_late_to_save(self) -> bool:
        return self._seconds_since_asked() > self.grace / 2

    @property
    def seconds_left(self) -> float:
        """Of the grace. Infinite until a stop is asked for."""
        return max(0, self.grace - self._seconds_since_asked())

    def _seconds_since_asked(self) -> float:
        return float(time.monotonic() - self._asked_at.value)
