"""A bound on the uploads that one entrant has under way, and so on the disk that they hold."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from selfplay_api.store.tables import TokenRow
from selfplay_league.core.errors import Throttled

MOST_UPLOADS = 4


class UploadsInFlight:
    """Counted in each API process's own memory, and only from its event loop."""

    def __init__(self) -> None:
        self._by_token = Counter[int]()

    @contextmanager
    def one_more(self, token: TokenRow) -> Iterator[None]:
        """An admin may send a whole field's entries at once."""
        if token.scope != "admin" and self._by_token[token.id] >= MOST_UPLOADS:
            raise Throttled(
                f"this token already has {MOST_UPLOADS} uploads under way; wait for one to end"
            )
        self._by_token[token.id] += 1
        try:
            yield
        finally:
            self._by_token[token.id] -= 1
