"""The range within which a population may move one setting."""

import math
import random
from typing import Any, Literal, Self

from pydantic import field_validator, model_validator

from selfplay_league.core.records import Form

Number = int | float

_LOG_FROM = 10  # high / low
_FIGURES = 4  # that a value keeps, so that what is shown is what is used


class Range(Form):
    """Written as `[low, high]`, or as a table."""

    low: float
    high: float
    scale: Literal["log", "linear"] | None = None
    """Unset: `log` if `low` is above 0 and `high` is ten times that or more."""
    start: tuple[float, float] | None = None
    """The part of the range that members start in, or one value. Unset: all of it."""

    @model_validator(mode="before")
    @classmethod
    def _from_a_pair(cls, given: Any) -> Any:
        if isinstance(given, dict | Range):
            return given
        if not isinstance(given, list | tuple) or len(given) != 2:
            raise ValueError(f"a range reads [low, high], not {given!r:.60}")
        return {"low": given[0], "high": given[1]}

    @field_validator("low", "high", mode="before")
    @classmethod
    def _is_no_switch(cls, given: Any) -> Any:
        if isinstance(given, bool):
            raise ValueError("a range is of numbers, not of true and false")
        return given

    @field_validator("start", mode="before")
    @classmethod
    def _from_one_value(cls, given: Any) -> Any:
        return (given, given) if isinstance(given, int | float) else given

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.low >= self.high:
            raise ValueError(f"low ({self.low:g}) must be less than high ({self.high:g})")
        if self.scale == "log" and self.low <= 0:
            raise ValueError(f"a `log` scale needs a low above 0, not {self.low:g}")
        if self.start and not self.low <= self.start[0] <= self.start[1] <= self.high:
            raise ValueError(
                f"start ({self.start[0]:g} to {self.start[1]:g}) must be in order, and within "
                f"{self}"
            )
        return self

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}"

    @property
    def is_log(self) -> bool:
        if self.scale:
            return self.scale == "log"
        return self.low > 0 and self.high / self.low >= _LOG_FROM * (1 - 1e-9)

    def nearest(self, value: float, whole: bool) -> Number:
        """To `value`, within the range."""
        within = min(max(value, self.low), self.high)
        return round(within) if whole else float(within)

    def starting(self, share: float, whole: bool) -> Number:
        """The value at that share of the way through `start`."""
        first, last = self.start or (self.low, self.high)
        if first == last:
            return self.nearest(first, whole)
        place = self._place(first) + share * (self._place(last) - self._place(first))
        return self._at(place, whole)

    def drawn(self, whole: bool, rng: random.Random) -> Number:
        return self._at(rng.random(), whole)

    def stepped(self, value: float, step: float, whole: bool, rng: random.Random) -> Number:
        """Moved up or down by that share of the range. At either end it can only move inwards."""
        sign = rng.choice((-1, 1))
        if value <= self.low:
            sign = 1
        elif value >= self.high:
            sign = -1
        moved = self._at(self._place(value) + sign * step, whole)
        if whole and step and moved == value:
            return self.nearest(value + sign, whole)
        return moved

    def _place(self, value: float) -> float:
        """On the range's scale: 0 at `low`, and 1 at `high`."""
        if self.is_log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def _at(self, place: float, whole: bool) -> Number:
        if self.is_log:
            value = self.low * math.pow(self.high / self.low, place)
        else:
            value = self.low + place * (self.high - self.low)
        return self.nearest(value if whole else float(f"{value:.{_FIGURES}g}"), whole)
