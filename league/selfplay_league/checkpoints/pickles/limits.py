"""How much one file may make us do."""

import time
from collections.abc import Callable

from selfplay_league.core.errors import BadInput

_MOST_STEPS = 1_000_000
_SECONDS = 30
# Tied weights, and bytes that an old protocol spells as text, are each counted several times.
_GROWTH = 8
_FREE_BYTES = 1 << 22


class ReadingLimits:
    def __init__(self, size: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._size = size
        self._bytes = _GROWTH * size + _FREE_BYTES
        self._steps = _MOST_STEPS
        self._clock = clock
        self._deadline = clock() + _SECONDS

    def step(self) -> None:
        self._steps -= 1
        if self._steps < 0:
            raise BadInput(
                f"the pickle holds too many things: reading it takes over {_MOST_STEPS:,} steps"
            )
        if self._clock() > self._deadline:
            raise BadInput(f"the pickle takes more than {_SECONDS} seconds to read")

    def take(self, size: int, what: str) -> None:
        """Call this before allocating."""
        self._bytes -= size
        if self._bytes < 0:
            raise BadInput(
                f"{what} makes the contents far larger than the file ({self._size:,} bytes)"
            )
