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
        return self.spent >= 0

    @property
    def spent(self) -> float:
        """The share of the grace that has passed; negative until a stop is asked for."""
        return float(time.monotonic() - self._asked_at.value) / self.grace
