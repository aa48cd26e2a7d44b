"""The learner's decisions, chained seat by seat, and their advantages."""

from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.turns import Choice, Turn
from selfplay_league.training.batch import Batch

_NONE = -1


class Trajectories:
    """A seat's latest decision stays open, collecting its rewards, until it decides again or its
    match is over.

    That credits a loss to the loser's last move, although it arrives with the winner's, and a
    team's win to the last move of a member who fell before it.

    A seat's decisions become ready in fragments: `horizon` closed ones in a row, or all that are
    left when its play is over. Otherwise, where many copies fill a batch in a step or two, no
    advantage would look further ahead than that, and no sequence would be longer.
    """

    def __init__(self, copies: int, seats: int, batch: int, gamma: float, horizon: int = 1) -> None:
        # Room for one step past a full batch, with an unfinished fragment in every seat.
        capacity = batch + (horizon + 1) * copies * seats
        self._capacity = capacity
        self._gamma = gamma
        self._horizon = horizon
        # Made by the first turn, in the game's own shapes and dtypes.
        self._observation: dict[str, NDArray[Any]] = {}
        self._decided: dict[str, NDArray[Any]] = {}
        self._rewards = np.empty(capacity, np.float32)
        self._earlier = np.empty(capacity, np.float64)  # the seat's discounted rewards until then
        self._next = np.empty(capacity, np.int64)  # the row of the same seat's next decision
        self._depth = np.empty(capacity, np.int64)  # how many rows of this batch lead up to it
        self._first = np.empty(capacity, np.int64)  # the row at which its fragment starts
        self._final_values = np.empty(capacity, np.float32)  # used where there is no next
        self._open = np.full((copies, seats), _NONE)  # the row of each seat's open decision
        self._ended = np.zeros((copies, seats), np.bool_)  # whether that was the last of its play
        self._steps: list[slice] = []  # the rows decided in each step
        self._rows = 0
        self._has_terminated = False

    @property
    def deciding(self) -> NDArray[np.bool_]:
        """`[copies, seats]`: where a decision is open. It never is in a frozen seat."""
        return np.asarray(self._open != _NONE)

    @property
    def playing(self) -> NDArray[np.bool_]:
        """`[copies, seats]`: where a decision is open, and the seat's play has not ended."""
        return self.deciding & ~self._ended

    @property
    def closed(self) -> int:
        return self._rows - int(self.deciding.sum())

    @property
    def ready(self) -> int:
        """How many decisions are in finished fragments."""
        open_rows = self._open[self.deciding]
        return self._rows - int((self._depth[open_rows] % self._horizon + 1).sum())

    @property
    def has_outcome(self) -> bool:
        """Whether anything but the value estimates tells one decision from another."""
        rewards = np.delete(self._rewards[: self._rows], self._open[self.deciding])
        return self._has_terminated or len(np.unique(rewards)) > 1

    def decide(self, turn: Turn, choice: Choice) -> None:
        rows = slice(self._rows, self._rows + len(turn.copies))
        legal = turn.legal if choice.legal is None else choice.legal
        decided = {"legal": legal, "memory": turn.memory, "actions": choice.actions}
        estimated = {"log_probs": choice.log_probs, "values": choice.values}
        self._store(self._observation, turn.observation, rows)
        self._store(self._decided, decided | estimated, rows)
        self._rewards[rows] = 0
        self._final_values[rows] = 0
        self._next[rows] = _NONE
        self._earlier[rows] = 0
        self._depth[rows] = 0

        numbers = np.arange(rows.start, rows.stop)
        previous = self._open[turn.copies, turn.seats]
        follows = (previous != _NONE) & ~self._ended[turn.copies, turn.seats]
        later = numbers[follows]
        earlier = previous[follows]
        self._next[earlier] = later
        self._depth[later] = self._depth[earlier] + 1
        self._first[rows] = numbers
        within = self._depth[later] % self._horizon != 0
        self._first[later[within]] = self._first[earlier[within]]
        self._earlier[later] = self._gamma * (self._earlier[earlier] + self._rewards[earlier])
        self._open[turn.copies, turn.seats] = numbers
        self._ended[turn.copies, turn.seats] = False
        self._steps.append(rows)
        self._rows = rows.stop

    def _store(self, columns: dict[str, NDArray[Any]], arrays: dict[str, Any], rows: slice) -> None:
        for name, array in arrays.items():
            if name not in columns:
                columns[name] = np.empty((self._capacity, *array.shape[1:]), array.dtype)
            columns[name][rows] = array

    def reward(self, rewards: NDArray[np.float32]) -> None:
        """Credit `rewards[copy, seat]` to the open decisions."""
        deciding = self.deciding
        self._rewards[self._open[deciding]] += rewards[deciding]

    def end(
        self,
        copies: NDArray[np.intp],
        seats: NDArray[np.intp],
        final_values: NDArray[np.float32] | None = None,
    ) -> None:
        """End these playing seats' play. If it was cut short, it has `final_values`."""
        if final_values is None:
            self._has_terminated |= len(copies) > 0
        else:
            self._final_values[self._open[copies, seats]] = final_values
        self._ended[copies, seats] = True

    def finish(self, over: NDArray[np.bool_], late_rewards: bool = True) -> None:
        """Close every decision that can be paid no more."""
        self._open[over] = _NONE
        if not late_rewards:
            self._open[self._ended] = _NONE

    def discounted_rewards(self, early: bool = False) -> NDArray[np.float64]:
        """All that a seat has been paid up to a decision, discounted.

        For those that `take` would remove, and the open ones. The rest would count at every
        update that they wait through.
        """
        counted = np.ones(self._rows, np.bool_)
        counted[np.concatenate(self._waiting(early))] = False
        counted[self._open[self.deciding]] = True
        return (self._earlier[: self._rows] + self._rewards[: self._rows])[counted]

    def take(
        self, gae_lambda: float, reward_scale: float = 1, sequence: int = 1, early: bool = False
    ) -> Batch:
        """Remove the decisions that are ready or, if `early`, all that are closed."""
        closed = np.ones(self._rows, np.bool_)
        closed[self._open[self.deciding]] = False
        waiting = self._waiting(early)
        taken = np.ones(self._rows, np.bool_)
        taken[np.concatenate(waiting)] = False
        rows = np.flatnonzero(taken)
        decided = {name: column[rows] for name, column in self._decided.items()}
        advantages = self._advantages(closed, gae_lambda, reward_scale)[rows]
        batch = Batch(
            observation={leaf: column[rows] for leaf, column in self._observation.items()},
            advantages=advantages,
            returns=advantages + decided.pop("values"),
            sequences=self._sequences(rows, sequence),
            **decided,
        )
        self._keep(waiting)
        return batch

    def _waiting(self, early: bool) -> list[NDArray[np.int64]]:
        """The rows that `take` leaves: each seat's first, then those that follow, and so on."""
        open_rows = self._open[self.deciding]
        steps = [open_rows if early else self._first[open_rows]]
        while True:
            following = self._next[steps[-1]]
            following = following[following != _NONE]
            if not len(following):
                return steps
            steps.append(following)

    def _keep(self, steps: list[NDArray[np.int64]]) -> None:
        """Move these chains to the front, to start the next batch, and drop all other rows."""
        kept = np.concatenate(steps)
        moved_to = np.full(self._rows + 1, _NONE)  # one more, so that _NONE leads to _NONE
        moved_to[kept] = np.arange(len(kept))
        self._rows = len(kept)
        columns = (self._rewards, self._earlier, self._final_values)
        for column in (*self._observation.values(), *self._decided.values(), *columns):
            column[: self._rows] = column[kept]
        self._next[: self._rows] = moved_to[self._next[kept]]
        self._open = moved_to[self._open]

        bounds = accumulate(map(len, steps), initial=0)
        self._steps = [slice(start, stop) for start, stop in pairwise(bounds)]
        self._first[self._steps[0]] = np.arange(len(steps[0]))
        for depth, rows in enumerate(self._steps):
            self._depth[rows] = depth
            following = self._next[rows]
            goes_on = following != _NONE
            self._first[following[goes_on]] = self._first[rows][goes_on]

    def _advantages(
        self, closed: NDArray[np.bool_], gae_lambda: float, reward_scale: float
    ) -> NDArray[np.float32]:
        """Generalised advantage estimation, backwards through the steps."""
        used = slice(0, self._rows)
        gamma = self._gamma
        values = self._decided["values"][used]
        following = self._next[used]
        goes_on = following != _NONE
        next_values = np.where(goes_on, values[following], self._final_values[used])
        deltas = (self._rewards[used] / reward_scale + gamma * next_values - values) * closed
        advantages = np.zeros(self._rows, np.float32)
        for rows in reversed(self._steps):
            later = advantages[following[rows]] * goes_on[rows]
            advantages[rows] = deltas[rows] + gamma * gae_lambda * later
        return advantages

    def _sequences(self, rows: NDArray[np.intp], length: int) -> NDArray[np.int64]:
        """Each seat's chain of `rows`, cut into pieces, as places in the batch."""
        place = np.full(self._rows + 1, _NONE)  # one more, so that _NONE leads to _NONE
        place[rows] = np.arange(len(rows))
        following = np.append(self._next[: self._rows], _NONE)
        steps = [rows[self._depth[rows] % length == 0]]
        while len(steps) < length and (place[following[steps[-1]]] != _NONE).any():
            steps.append(following[steps[-1]])
        return np.asarray(place[np.stack(steps, axis=1)])
