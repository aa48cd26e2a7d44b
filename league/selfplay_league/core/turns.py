"""What a policy is shown, and what it answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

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
    legal: NDArray[np.bool_] | None = None  # the options that the network's masks left it


class ActionRules(NamedTuple):
    """What a game makes of actions, beyond what its masks say."""

    idle_options: Mapping[int, int] = {}  # by choice: one that does nothing, and is always taken
    masks_are_advice: bool = False  # it passes over an action that cannot be done


class Policy(Protocol):
    memory_size: int

    def act(self, turn: Turn) -> Choice: ...


def draw(
    weights: NDArray[Any], choices: tuple[int, ...], noise: NDArray[np.float64]
) -> NDArray[np.int64]:
    """An option for each row and choice, by `weights`. One of weight zero is never drawn."""
    drawn = np.empty((len(weights), len(choices)), np.int64)
    start = 0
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
        quantiles = noise[:, column]
        if low is None or high is None:
            rows[:, column] = np.log(quantiles / (1 - quantiles))
        else:
            rows[:, column] = low + quantiles * (high - low)
    return rows


def idle_actions(
    actions: Actions, rules: ActionRules, legal: NDArray[np.bool_]
) -> NDArray[np.float32]:
    """Nothing, where the game has that; else the first legal option, and the number nearest 0."""
    rows = np.zeros((len(legal), actions.width), np.float32)
    start = 0
    for column, options in enumerate(actions.choices):
        if column in rules.idle_options:
            rows[:, column] = rules.idle_options[column]
        else:
            rows[:, column] = legal[:, start : start + options].argmax(axis=1)
        start += options
    for column, (low, high) in enumerate(actions.ranges, len(actions.choices)):
        rows[:, column] = np.clip(0.0, low, high)
    return rows
