"""The learner's decisions, chained seat by seat, and their advantages."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from selfplay_league.policies.policy import Choice, Observation, Turn

_NONE = -1


@dataclass(frozen=True)
class Batch:
    """Decisions whose outcome is known, a row each."""

    observation: Observation  # [rows, ...]
    legal: NDArray[np.bool_]  # [rows, actions]
    actions: NDArray[np.int64]
    log_probs: NDArray[np.float32]
    advantages: NDArray[np.float32]
    returns: NDArray[np.float32]


class Trajectories:
    """A seat's latest decision stays open, collecting its rewards, until it decides again or ends.

    That credits a loss to the loser's last move, although it arrives with the winner's.
    """

    def __init__(self, copies: int, seats: int, actions: int, batch: int) -> None:
        # Room for one step past a full batch, with a decision open in every seat.
        capacity = batch + 2 * copies * seats
        self._observation: Observation = {}  # made by the first turn, in the game's own dtypes
        self._legal = np.empty((capacity, actions), np.bool_)
        self._actions = np.empty(capacity, np.int64)
        self._log_probs = np.empty(capacity, np.float32)
        self._values = np.empty(capacity, np.float32)
        self._rewards = np.empty(capacity, np.float32)
        self._next = np.empty(capacity, np.int64)  # the row of the same seat's next decision
        self._final_values = np.empty(capacity, np.float32)  # used where there is no next
        self._open = np.full((copies, seats), _NONE)  # the row of each seat's open decision
        self._steps: list[slice] = []  # the rows decided in each step
        self._rows = 0

    @property
    def closed(self) -> int:
        return self._rows - int((self._open != _NONE).sum())

    def decide(self, turn: Turn, choice: Choice) -> None:
        rows = slice(self._rows, self._rows + len(turn.copies))
        for leaf, array in turn.observation.items():
            if leaf not in self._observation:
                shape = (len(self._legal), *array.shape[1:])
                self._observation[leaf] = np.empty(shape, array.dtype)
            self._observation[leaf][rows] = array
        self._legal[rows], self._actions[rows] = turn.legal, choice.actions
        self._log_probs[rows], self._values[rows] = choice.log_probs, choice.values
        self._rewards[rows], self._final_values[rows], self._next[rows] = 0, 0, _NONE

        numbers = np.arange(rows.start, rows.stop)
        previous = self._open[turn.copies, turn.seats]
        self._next[previous[previous != _NONE]] = numbers[previous != _NONE]
        self._open[turn.copies, turn.seats] = numbers
        self._steps.append(rows)
        self._rows = rows.stop

    def reward(self, rewards: NDArray[np.float32]) -> None:
        """Credit `rewards[copy, seat]`. A frozen seat has no open decision to take any."""
        deciding = self._open != _NONE
        self._rewards[self._open[deciding]] += rewards[deciding]

    def end(
        self,
        copies: NDArray[np.intp],
        seats: NDArray[np.intp],
        final_values: NDArray[np.float32] | None = None,
    ) -> None:
        """End these seats' play. Play that was truncated, not terminated, has `final_values`."""
        rows = self._open[copies, seats]
        if final_values is not None:
            self._final_values[rows[rows != _NONE]] = final_values[rows != _NONE]
        self._open[copies, seats] = _NONE

    def take(self, gamma: float, gae_lambda: float) -> Batch:
        """Remove the closed decisions. The open ones move to the front, to start the next batch."""
        deciding = self._open != _NONE
        kept = self._open[deciding]
        closed = np.ones(self._rows, np.bool_)
        closed[kept] = False
        advantages = self._advantages(closed, gamma, gae_lambda)[closed]
        rows = np.flatnonzero(closed)
        batch = Batch(
            observation={leaf: array[rows] for leaf, array in self._observation.items()},
            legal=self._legal[rows],
            actions=self._actions[rows],
            log_probs=self._log_probs[rows],
            advantages=advantages,
            returns=advantages + self._values[rows],
        )

        self._rows = len(kept)
        columns = (self._legal, self._actions, self._log_probs, self._values, self._rewards)
        for column in (*self._observation.values(), *columns, self._next, self._final_values):
            column[: self._rows] = column[kept]
        self._open[deciding] = np.arange(self._rows)
        self._steps = [slice(0, self._rows)]
        return batch

    def _advantages(
        self, closed: NDArray[np.bool_], gamma: float, gae_lambda: float
    ) -> NDArray[np.float32]:
        """Generalised advantage estimation, backwards through the steps."""
        used = slice(0, self._rows)
        values, following = self._values[used], self._next[used]
        goes_on = following != _NONE
        next_values = np.where(goes_on, values[following], self._final_values[used])
        deltas = (self._rewards[used] + gamma * next_values - values) * closed
        advantages = np.zeros(self._rows, np.float32)
        for rows in reversed(self._steps):
            later = advantages[following[rows]] * goes_on[rows]
            advantages[rows] = deltas[rows] + gamma * gae_lambda * later
        return advantages
