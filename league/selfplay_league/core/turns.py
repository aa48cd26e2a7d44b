"""What a policy is shown, and what it answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.spec import Actions, RoleSpec

Observation = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Turn:
    """All the decisions that one policy makes in one step, a row each."""

    role: RoleSpec
    copies: NDArray[np.intp]  # [rows]
    seats: NDArray[np.intp]  # [rows]; places in the lineup
    observation: Observation  # [rows, ...]
    legal: NDArray[np.bool_]  # [rows, all choices' options]
    noise: NDArray[np.float64]  # [rows, action width] in (0, 1); a policy's only source of chance
    memory: NDArray[np.float32]  # [rows, memory size]; zero when a match begins
    policies: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))  # [rows]


@dataclass(frozen=True)
class Choice:
    """An action for each row. A network also says what learning needs to know of it."""

    actions: NDArray[Any]  # [rows, action width]
    log_probs: NDArray[np.float32] | None = None  # [rows]
    values: NDArray[np.float32] | None = None  # [rows]
    memory: NDArray[np.float32] | None = None  # for the seat's next turn
    forfeits: Mapping[int, str] = field(default_factory=dict)  # rows that give up, and why


class Policy(Protocol):
    memory_size: int

    def act(self, turn: Turn) -> Choice: ...


def draw(
    weights: NDArray[Any], choices: tuple[int, ...], noise: NDArray[np.float64]
) -> NDArray[np.int64]:
    """An option for each row and choice, by `weights`. One of weight zero is never drawn."""
    drawn, start = np.empty((len(weights), len(choices)), np.int64), 0
    for column, options in enumerate(choices):
        totals = weights[:, start : start + options].cumsum(axis=1, dtype=np.float64)
        drawn[:, column] = (totals > noise[:, column, None] * totals[:, -1:]).argmax(axis=1)
        start += options
    return drawn


def random_actions(
    actions: Actions, legal: NDArray[np.bool_], noise: NDArray[np.float64]
) -> NDArray[np.float32]:
    """Uniform over what is legal, and logistic where a number lacks a bound."""
    rows = np.empty(noise.shape, np.float32)
    rows[:, : len(actions.choices)] = draw(legal, actions.choices, noise)
    for column, (low, high) in enumerate(actions.ranges, len(actions.choices)):
        u = noise[:, column]
        rows[:, column] = (
            np.log(u / (1 - u)) if low is None or high is None else low + u * (high - low)
        )
    return rows
