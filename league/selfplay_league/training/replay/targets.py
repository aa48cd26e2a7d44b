"""The value that each position is to be taught, worked out backwards from its match's end."""

import numpy as np
from numpy.typing import NDArray

from selfplay_league.policies.search.leaves import ValueUnits
from selfplay_league.training.replay.buffer import ReplayBuffer

_LONGEST = 64  # positions of one match that wait for its end


class ValueTargets:
    """TD(lambda) on the search's values. With G and V as vectors of all seats' whole returns:

    G[last + 1] = the match's returns
    G[t]        = (1 - lambda) * V[t] + lambda * G[t + 1], or G[t + 1] where nobody searched
    target[t]   = G[t][mover] - the mover's return so far
    """

    def __init__(
        self, buffer: ReplayBuffer, units: ValueUnits, copies: int, seats: int, td_lambda: float
    ) -> None:
        self._buffer = buffer
        self._units = units
        self._lambda = td_lambda
        self._waiting = np.zeros(copies, np.intp)
        self._numbers = np.zeros((copies, _LONGEST), np.intp)  # in the buffer
        self._movers = np.zeros((copies, _LONGEST), np.intp)
        self._so_far = np.zeros((copies, _LONGEST))
        self._searched = np.zeros((copies, _LONGEST, seats))
        self._latest = np.full((copies, seats), np.nan)  # the last V of each match

    def add(
        self,
        copies: NDArray[np.intp],
        numbers: NDArray[np.intp],
        movers: NDArray[np.intp],
        so_far: NDArray[np.float64],
        searched: NDArray[np.float64],
    ) -> None:
        """A position in each of these copies. `searched` is its V, or NaN."""
        cells = (copies, self._waiting[copies])
        self._numbers[cells] = numbers
        self._movers[cells] = movers
        self._so_far[cells] = so_far
        self._searched[cells] = searched
        self._waiting[copies] += 1
        self._latest[copies] = np.where(np.isnan(searched), self._latest[copies], searched)
        # Until its match ends, a position is taught what the search found.
        self._teach(cells, searched)
        full = copies[self._waiting[copies] == _LONGEST]
        self._settle(full, self._latest[full])

    def end(self, copies: NDArray[np.intp], returns: NDArray[np.float64]) -> None:
        self._settle(copies, returns)
        self._latest[copies] = np.nan

    def cut_short(self, copies: NDArray[np.intp]) -> None:
        """Nobody has won these matches, so the last search stands in for their ends."""
        self.end(copies, self._latest[copies])

    def _settle(self, copies: NDArray[np.intp], ends: NDArray[np.float64]) -> None:
        waiting = self._waiting[copies]
        later = ends.copy()
        for step in reversed(range(waiting.max(initial=0))):
            rows = np.flatnonzero(waiting > step)
            cells = (copies[rows], np.full(len(rows), step))
            searched = self._searched[cells]
            mixed = (1 - self._lambda) * searched + self._lambda * later[rows]
            later[rows] = np.where(np.isnan(searched), later[rows], mixed)
            self._teach(cells, later[rows])
        self._waiting[copies] = 0

    def _teach(
        self, cells: tuple[NDArray[np.intp], NDArray[np.intp]], returns: NDArray[np.float64]
    ) -> None:
        own = returns[np.arange(len(returns)), self._movers[cells]]
        to_come = self._units.from_rewards(own - self._so_far[cells])
        self._buffer.set_values(self._numbers[cells], to_come)
