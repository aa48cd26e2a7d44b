"""What a policy is shown, and what it answers."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Observation = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Turn:
    """All the decisions that one policy makes in one step, a row each."""

    copies: NDArray[np.intp]  # [rows]
    seats: NDArray[np.intp]  # [rows]; places in the lineup
    observation: Observation  # [rows, ...]
    legal: NDArray[np.bool_]  # [rows, actions]
    noise: NDArray[np.float64]  # [rows] in [0, 1); a policy's only source of chance


@dataclass(frozen=True)
class Choice:
    """An action for each row. A network also says what PPO needs to know of it."""

    actions: NDArray[np.int64]  # [rows]
    log_probs: NDArray[np.float32] | None = None  # [rows]
    values: NDArray[np.float32] | None = None  # [rows]


class Policy(Protocol):
    def act(self, turn: Turn) -> Choice: ...


def draw(weights: NDArray[Any], noise: NDArray[np.float64]) -> NDArray[np.int64]:
    """Draw a column for each row of `weights`. One of weight zero is never drawn."""
    totals = weights.cumsum(axis=1, dtype=np.float64)
    columns: NDArray[np.int64] = (totals > noise[:, None] * totals[:, -1:]).argmax(axis=1)
    return columns


class RandomBot:
    def act(self, turn: Turn) -> Choice:
        return Choice(draw(turn.legal, turn.noise))
