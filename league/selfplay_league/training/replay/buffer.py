"""A replay buffer: the newest positions, with their targets."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.spec import Leaf
from selfplay_league.core.turns import Observation

Columns = dict[str, NDArray[Any]]  # each has a row for every position

_MOST_BYTES = 2**29
_MOST_LIKELIEST = 32  # actions whose probabilities are kept; chess has 4,674 actions in all
_LEAF = "observation."


class Examples(NamedTuple):
    observation: Observation  # [rows, ...]
    legal: NDArray[np.bool_]  # [rows, actions]
    policy: NDArray[np.float32]  # [rows, actions]; all zeros where only the value is to be learned
    value: NDArray[np.float32]  # [rows]; NaN where it is not known


class ReplayBuffer:
    """A ring. Positions are numbered in the order that they came, and never share a number."""

    def __init__(self, leaves: Mapping[str, Leaf], actions: int, positions: int) -> None:
        """It holds fewer `positions` if they are large."""
        likeliest = (min(actions, _MOST_LIKELIEST),)
        forms: dict[str, tuple[tuple[int, ...], Any]] = {
            **{_LEAF + name: (leaf.shape, leaf.dtype) for name, leaf in leaves.items()},
            "legal": ((math.ceil(actions / 8),), np.uint8),
            "likeliest": (likeliest, np.min_scalar_type(actions)),
            "probabilities": (likeliest, np.float16),
            "value": ((), np.float32),
        }
        row_bytes = sum(np.zeros(shape, dtype).nbytes for shape, dtype in forms.values())
        self.capacity = max(1, min(positions, _MOST_BYTES // row_bytes))
        self._columns = {
            name: np.zeros((self.capacity, *shape), dtype) for name, (shape, dtype) in forms.items()
        }
        self._leaves = list(leaves)
        self._actions = actions
        self._added = 0

    def __len__(self) -> int:
        return min(self._added, self.capacity)

    def add(self, examples: Examples) -> NDArray[np.intp]:
        """Returns their numbers."""
        kept = self._columns["likeliest"].shape[1]
        likeliest = np.argpartition(-examples.policy, kept - 1, axis=1)[:, :kept]
        return self.extend(
            {
                **{_LEAF + name: examples.observation[name] for name in self._leaves},
                "legal": np.packbits(examples.legal, axis=1),
                "likeliest": likeliest,
                "probabilities": np.take_along_axis(examples.policy, likeliest, axis=1),
                "value": examples.value,
            }
        )

    def extend(self, columns: Columns) -> NDArray[np.intp]:
        """Add rows such as `columns()` gives, and return their numbers."""
        numbers = self._added + np.arange(len(columns["value"]))
        self._added += len(numbers)
        newest = slice(-self.capacity, None)
        for name, column in self._columns.items():
            column[numbers[newest] % self.capacity] = columns[name][newest]
        return numbers

    def set_values(self, numbers: NDArray[np.intp], values: NDArray[Any]) -> None:
        """Of those that it still holds."""
        held = numbers >= self._added - self.capacity
        self._columns["value"][numbers[held] % self.capacity] = values[held]

    def sample(self, count: int, rng: np.random.Generator) -> Examples:
        places = rng.integers(len(self), size=count)
        rows = {name: column.take(places, axis=0) for name, column in self._columns.items()}
        legal = np.unpackbits(rows["legal"], axis=1, count=self._actions).view(np.bool_)
        policy = np.zeros(legal.shape, np.float32)
        np.put_along_axis(policy, rows["likeliest"], rows["probabilities"], axis=1)
        # What the likeliest actions leave over is spread evenly.
        kept = policy.sum(axis=1)
        left = np.where(kept > 0, 1 - kept, 0).clip(min=0)
        policy += legal * (left / legal.sum(axis=1, dtype=np.float32))[:, None]
        observation = {name: rows[_LEAF + name] for name in self._leaves}
        return Examples(observation, legal, policy, rows["value"])

    def columns(self) -> Columns:
        """All that it holds, oldest first."""
        places = np.arange(self._added - len(self), self._added) % self.capacity
        return {name: column.take(places, axis=0) for name, column in self._columns.items()}
