"""A small game's whole tree in sequence form, and exact best responses in it.

A sequence is an information state and an action there (von Stengel, 1996). With `actions` in the
game, its number is `1 + state * actions + action`, and 0 is the empty one at a match's start.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.turns import Observation


@dataclass(frozen=True)
class GameTree:
    """Every seat has perfect recall, so just one of its sequences leads to each of its states."""

    observation: Observation  # [information states, ...]
    legal: NDArray[np.bool_]  # [information states, actions]
    seats: NDArray[np.int64]  # [information states]; who decides there
    parents: NDArray[np.int64]  # [information states]; the sequence that leads there
    depths: NDArray[np.int64]  # [information states]; decisions that the seat has made before
    endings: NDArray[np.int64]  # [terminal histories, seats]; each seat's last sequence
    payoffs: NDArray[np.float64]  # [terminal histories, seats]; returns times chance's probability

    def levels(self) -> list[NDArray[np.intp]]:
        """The information states at each depth, from the start."""
        return [np.flatnonzero(self.depths == depth) for depth in range(self.depths.max() + 1)]

    def exploitability(self, policy: NDArray[np.float64]) -> float:
        """What a seat would gain by a best response while the others keep to `policy`, on average
        over the seats. `policy` is `[information states, actions]`.
        """
        reach = self._realisation_plan(policy)[self.endings]
        gains = []
        for seat in range(reach.shape[1]):
            weighted = self.payoffs[:, seat] * np.delete(reach, seat, axis=1).prod(axis=1)
            gains.append(self._best_response_value(seat, weighted) - weighted @ reach[:, seat])
        return max(0.0, float(np.mean(gains)))

    def _realisation_plan(self, policy: NDArray[np.float64]) -> NDArray[np.float64]:
        """For each sequence, the product of its seat's own probabilities along it."""
        plan = np.ones(1 + policy.size)
        by_state = plan[1:].reshape(policy.shape)
        for states in self.levels():
            by_state[states] = plan[self.parents[states], None] * policy[states]
        return plan

    def _best_response_value(self, seat: int, weighted: NDArray[np.float64]) -> float:
        """`weighted` has the seat's payoffs, times the chance that all others play towards them.

        value(sequence) = its own endings + the sum, over the states that follow it, of their best
        """
        values = np.bincount(self.endings[:, seat], weighted, minlength=1 + self.legal.size)
        by_state = values[1:].reshape(self.legal.shape)
        for level in reversed(self.levels()):
            states = level[self.seats[level] == seat]
            best = np.where(self.legal[states], by_state[states], -np.inf).max(axis=1)
            np.add.at(values, self.parents[states], best)
        return float(values[0])
