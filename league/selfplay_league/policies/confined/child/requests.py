"""What the parent sends, and the form of the answer."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from selfplay_league.policies.confined.arrays import Arrays
from selfplay_league.policies.confined.child.source import Unfit


@dataclass(frozen=True)
class Role:
    """What a submission is told when it loads."""

    name: str
    seats: tuple[int, ...]
    shapes: dict[str, tuple[int, ...]]  # of the observation's leaves
    choices: tuple[int, ...]
    labels: tuple[str, ...]
    ranges: tuple[tuple[float | None, float | None], ...]

    @classmethod
    def read(cls, spec: Any) -> Self:
        """From a `RoleSpec` as JSON."""
        actions = spec["actions"]
        return cls(
            name=spec["name"],
            seats=tuple(spec["seats"]),
            shapes={leaf: tuple(spec["leaves"][leaf]["shape"]) for leaf in spec["encoding"]},
            choices=tuple(actions["choices"]),
            labels=tuple(actions["labels"]),
            ranges=tuple(map(tuple, actions["ranges"])),
        )


@dataclass(frozen=True)
class Request:
    """One batch, as the parent sent it."""

    copies: NDArray[np.intp]
    seats: NDArray[np.intp]
    fresh: NDArray[np.bool_]  # the seat's first decision in its match
    legal: NDArray[np.bool_]
    noise: NDArray[np.float64]
    observation: Arrays
    seconds_left: float  # in the time bank of these seats, or infinity

    @classmethod
    def read(cls, arrays: Arrays, seconds_left: float) -> Self:
        """The names of the observation's leaves start with a slash."""
        leaves = {name[1:]: arrays.pop(name) for name in list(arrays) if name.startswith("/")}
        return cls(**arrays, observation=leaves, seconds_left=seconds_left)


def as_rows(actions: Any, shape: tuple[int, ...]) -> NDArray[np.float64]:
    try:
        rows = np.asarray(actions).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        raise Unfit(f"it should return an array of numbers, not {actions!r:.60}") from None
    if rows.shape != shape and (*rows.shape, 1) != shape:
        raise Unfit(f"it returned actions of the shape {list(rows.shape)}, not {list(shape)}")
    return rows.reshape(shape)
