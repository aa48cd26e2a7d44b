"""Checking the numbers that a plugin's functions return."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

from selfplay_league.core.errors import BadInput

_MOST_METRICS = 100


def named_numbers(values: Any) -> dict[str, float]:
    if not isinstance(values, Mapping) or len(values) > _MOST_METRICS:
        raise BadInput(
            f"it should return a dict of at most {_MOST_METRICS} numbers, not {values!r:.60}"
        )
    return {str(name)[:100]: finite(value, repr(name)) for name, value in values.items()}


def finite(value: Any, what: str) -> float:
    number = value.item() if getattr(value, "ndim", None) == 0 else value
    if not (isinstance(number, Real) and math.isfinite(number)):
        raise BadInput(f"{what} should be a finite number, but is {value!s:.60}")
    return float(number)
