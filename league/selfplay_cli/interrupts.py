"""Ctrl-C and SIGTERM as one exception, raised once."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Interrupted(BaseException):
    def __init__(self, number: int) -> None:
        self.status = 128 + number
        self.message = "Stopped."


def install() -> None:
    def interrupt(number: int, _: object) -> None:
        # Shutting down has a deadline of its own, so a second Ctrl-C could only make a mess.
        for each in _SIGNALS:
            signal.signal(each, lambda *_: None)
        raise Interrupted(number)

    for number in _SIGNALS:
        signal.signal(number, interrupt)


@contextmanager
def interrupt_message(line: str, status: int | None = None) -> Iterator[None]:
    """What to say, and perhaps how to exit, if the block is interrupted."""
    try:
        yield
    except Interrupted as interrupt:
        interrupt.message = line
        if status is not None:
            interrupt.status = status
        raise
