"""Stand-ins for a token, which are safe to put in a link: each works once, and not for long."""

import secrets
import time
from collections.abc import Callable
from threading import Lock

SECONDS = 600
_MOST = 1000


class Tickets:
    """Kept in one API process's own memory."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lock = Lock()
        self._open: dict[str, tuple[str, float]] = {}

    def issue(self, secret: str) -> str:
        ticket = secrets.token_urlsafe(18)
        now = self._clock()
        with self._lock:
            good = [(key, held) for key, held in self._open.items() if held[1] > now]
            self._open = dict([*good[-_MOST:], (ticket, (secret, now + SECONDS))])
        return ticket

    def redeem(self, ticket: str) -> str | None:
        with self._lock:
            secret, ends = self._open.pop(ticket, (None, 0.0))
        return secret if ends > self._clock() else None
