"""A long list, a numbered page at a time."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Paging:
    rows: int
    size: int
    asked: int

    @property
    def pages(self) -> int:
        return max(1, math.ceil(self.rows / self.size))

    @property
    def page(self) -> int:
        """From 1. Whoever asks for a page past the end gets the last."""
        return min(self.asked, self.pages)

    @property
    def shown(self) -> slice:
        return slice((self.page - 1) * self.size, self.page * self.size)
