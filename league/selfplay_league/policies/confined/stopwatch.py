"""A process's own time: what it computes and what it sleeps, but not its waits for a core."""

import ctypes
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

LOOK_SECONDS = 0.005


class Stopwatch:
    """The kernel counts processor time exactly. Sleep is found by looking every few milliseconds.

    The process has one thread, which is in the state R whenever it computes or waits for a core.
    """

    def __init__(self, pid: int) -> None:
        clock = ctypes.c_int()
        if error := ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
            raise OSError(error, os.strerror(error))
        self._clock = clock.value
        self._stat = Path(f"/proc/{pid}/stat")
        self._computed = 0.0
        self._slept = 0.0
        self._looked_at = time.monotonic()

    def seconds(self) -> float:
        with suppress(OSError):  # once it has ended, the last reading stands
            self._computed = time.clock_gettime(self._clock)
        return self._computed + self._slept

    def resume(self) -> None:
        """The time for which we kept it stopped is no sleep of its own."""
        self._looked_at = time.monotonic()

    def look(self, waits_for_us: Callable[[], bool]) -> None:
        """Count the time since the last look as sleep, if it is asleep now by its own doing."""
        moment = time.monotonic()
        if moment - self._looked_at < LOOK_SECONDS:
            return
        # In this order: one that has just answered is asleep, and its answer is then there to see.
        if self._is_asleep() and not waits_for_us():
            self._slept += moment - self._looked_at
        self._looked_at = moment

    def _is_asleep(self) -> bool:
        try:
            after_name = self._stat.read_bytes().rpartition(b") ")[2]
        except OSError:  # it has ended
            return False
        return not after_name.startswith(b"R")
