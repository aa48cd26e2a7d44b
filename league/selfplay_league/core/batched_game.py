"""What a plugin writes to bring a game that steps many matches in one call."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from selfplay_league.core.hashing import mix, uniform


class BatchedGame(ABC):
    """Made as `Game(num_envs=N, **options)`. Each of its N lanes holds one match at a time.

    `lanes` is always an array of lane numbers, and every answer has a row for each, in that order.
    A call must leave all other lanes as they are. No lane restarts by itself.
    """

    seats: Sequence[str]
    """Their names."""
    observation_space: Any
    """A Gymnasium space, of one seat in one lane. All seats have the same."""
    action_space: Any

    @abstractmethod
    def reset(self, lanes: NDArray[np.intp], seeds: NDArray[np.uint64]) -> None:
        """Start a match in each lane. Its seed must decide all chance in it."""

    def acting(self, lanes: NDArray[np.intp]) -> ArrayLike:
        """`[lanes, seats]`: who must decide now. Unless this is overridden, everyone."""
        return np.ones((len(lanes), len(self.seats)), np.bool_)

    @abstractmethod
    def observe(self, lanes: NDArray[np.intp], seats: NDArray[np.intp]) -> Any:
        """What seat `seats[row]` sees in lane `lanes[row]`, with the rows first in every leaf."""

    @abstractmethod
    def step(self, lanes: NDArray[np.intp], actions: Any) -> tuple[ArrayLike, ArrayLike, ArrayLike]:
        """Return rewards `[lanes, seats]`, and whether each match is terminated and truncated.

        Every leaf of `actions` starts `[lanes, seats]`. Those of seats that wait mean nothing.
        """

    def info(self, lane: int, seat: int) -> Mapping[str, Any]:
        """Asked only in a league whose score, metrics or reward shaping needs it."""
        return {}

    def render(self, lane: int) -> str | NDArray[np.uint8] | None:
        """For replays: text, an image `[rows, columns, 3]`, or None to show observations."""
        return None

    def close(self) -> None:
        return


class LaneRandom:
    """A stream of random numbers for each lane, which no other lane's draws disturb."""

    def __init__(self, num_envs: int) -> None:
        self._counters = np.zeros(num_envs, np.uint64)

    def seed(self, lanes: NDArray[np.intp], seeds: NDArray[np.uint64]) -> None:
        # Twice, or its numbers would be those that the seats' policies sample by.
        self._counters[lanes] = mix(mix(np.asarray(seeds, np.uint64)))

    def uniform(self, lanes: NDArray[np.intp], count: int = 1) -> NDArray[np.float64]:
        """`[lanes, count]` numbers between 0 and 1."""
        counters = np.add.outer(self._counters[lanes], np.arange(count, dtype=np.uint64))
        self._counters[lanes] += np.uint64(count)
        return uniform(mix(counters))
