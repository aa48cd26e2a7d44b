"""Every array in a file, wherever it sits."""

import re
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from selfplay_league.checkpoints.pickles import Call
from selfplay_league.checkpoints.uploads.modules import is_module

WRAPPERS = ("module", "_orig_mod", "_fsdp_wrapped_module", "_checkpoint_wrapped_module")
LONGEST_NAME = 1000

_LAYER_PART = re.compile(r"weight|bias|kernel|^[wb]\d*$", re.IGNORECASE)
_OBSERVATION_STATISTIC = re.compile(
    r"(^|/)(obs|observation|state|input)s?_(mean|std|var|scale|shift|offset)$", re.IGNORECASE
)
_MODULE_PARTS = ("_parameters", "_buffers", "_modules")
_MOST_ALIASES = 3  # a few bytes can give one object more names than could be listed
_LONGEST_LIST = 1000  # a longer one is a log, and no part of a network
_LARGEST = 1e300  # a whole number in a pickle may be too large for a float

Place = tuple[str, ...]


def place_of(name: str) -> Place:
    """The same for `a/b` in nested dicts as for `a.b` in a state dict."""
    return tuple(part for part in re.split(r"[./]", name) if part and part not in WRAPPERS)


def is_under(place: Place, start: Place) -> bool:
    return place[: len(start)] == start


@dataclass(frozen=True, eq=False)
class SavedArray:
    name: str
    values: Tensor | NDArray[Any]
    owners: tuple[object, ...] = ()
    """The containers that lead to it, from the file's outermost."""
    is_list: bool = False
    """Whether it was saved as a list of Python's floats, as settings are too."""

    @cached_property
    def place(self) -> Place:
        return place_of(self.name) or (self.name,)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.values.shape)

    @property
    def is_of_a_layer(self) -> bool:
        return bool(_LAYER_PART.search(self.place[-1]))

    @property
    def is_matrix(self) -> bool:
        return self.is_of_a_layer and len(self.shape) > 1

    @property
    def holds_floats(self) -> bool:
        if isinstance(self.values, Tensor):
            return self.values.is_floating_point()
        return self.values.dtype.kind == "f"

    def __str__(self) -> str:
        return f"{self.name:.60} {list(self.shape)}"


def arrays_in(root: object) -> Iterator[SavedArray]:
    """One that is in the file under two names comes under both."""
    waiting: deque[tuple[str, object, tuple[object, ...]]] = deque([("", root, ())])
    visits: Counter[int] = Counter()
    while waiting:
        name, value, owners = waiting.popleft()
        if isinstance(value, Tensor) or (
            isinstance(value, np.ndarray) and value.dtype.kind in "biufc"
        ):
            yield SavedArray(name, value, owners)
            continue
        if (numbers := _plain_statistic(name, value)) is not None:
            yield SavedArray(name, numbers, owners)
            continue
        visits[id(value)] += 1
        if visits[id(value)] > _MOST_ALIASES or any(value is owner for owner in owners):
            continue
        if (numbers := _floats(value)) is not None:
            yield SavedArray(name, numbers, owners, is_list=True)
            continue
        within = (*owners, value)
        for key, part in _parts(value):
            if isinstance(part, Tensor | np.ndarray | Call | dict | list | tuple) or (
                isinstance(key, str) and _OBSERVATION_STATISTIC.search(key)
            ):
                longer = f"{name}/{key}" if name else str(key)
                waiting.append((longer[:LONGEST_NAME], part, within))


def _plain_statistic(name: str, value: object) -> NDArray[np.float64] | None:
    """One number, or a list of whole ones, is a setting unless its name says otherwise."""
    if not _OBSERVATION_STATISTIC.search(name):
        return None
    numbers = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(each, int | float) and abs(each) < _LARGEST for each in numbers):
        return None
    neutral = 1 if name.lower().endswith(("std", "var", "scale")) else 0
    if isinstance(value, bool) or all(each == neutral for each in numbers):
        return None
    return np.array(value, dtype=np.float64)


def _floats(value: object) -> NDArray[np.float64] | None:
    if not isinstance(value, list | tuple) or not any(isinstance(each, float) for each in value):
        return None
    numbers = np.array(value) if all(isinstance(each, float | int) for each in value) else None
    return numbers if numbers is not None and numbers.dtype.kind == "f" else None


def _parts(value: object) -> Iterator[tuple[object, object]]:
    if isinstance(value, dict):
        yield from value.items()
    elif isinstance(value, list | tuple) and len(value) <= _LONGEST_LIST:
        yield from enumerate(value)
    elif isinstance(value, Call):
        for key, part in _parts(value.state):
            if is_module(value) and key in _MODULE_PARTS:
                yield from _parts(part)
            else:
                yield key, part
        if isinstance(value.state, Tensor | np.ndarray):
            yield "state", value.state
        for parts in (value.args, value.keywords, value.items, value.entries):
            yield from _parts(parts)
