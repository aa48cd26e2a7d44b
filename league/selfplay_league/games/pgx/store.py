"""States of one game, which stay on JAX's device, and of which any rows can be stepped."""

from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from selfplay_league.games.pgx.rules import MoverView, PgxRules

# JAX compiles a game anew for each size of batch, which takes seconds, so there are only these.
_BLOCKS = (16, 128, 1024, 4096)
_LEAST_ROWS = 1024


def _rows_of(states: Any, rows: Any) -> Any:
    return states[rows]


def _with_rows(states: Any, rows: Any, block: Any) -> Any:
    return states.at[rows].set(block)


_gather = jax.jit(_rows_of)
_scatter = jax.jit(_with_rows, donate_argnums=0)  # which writes in place


def _blocks(count: int) -> Iterator[NDArray[np.intp]]:
    """The places from 0 to `count`, in blocks of one size. The last place fills the last block."""
    size = max((size for size in _BLOCKS if size < 2 * count), default=_BLOCKS[0])
    for start in range(0, count, size):
        yield np.minimum(np.arange(start, start + size), count - 1)


class StateStore:
    def __init__(self, rules: PgxRules, rows: int) -> None:
        self._rules = rules
        self._states: Any = np.zeros((0, rules.states.width), np.uint8)
        self.reserve(rows)

    def reserve(self, rows: int) -> None:
        """Make room for so many. Gathering too is compiled for each size, so those are few."""
        if rows > len(self._states):
            capacity = max(_LEAST_ROWS, 1 << (rows - 1).bit_length())
            self._states = jax.numpy.pad(self._states, ((0, capacity - len(self._states)), (0, 0)))

    def start(self, rows: NDArray[np.intp], seeds: NDArray[np.uint64]) -> MoverView:
        keys = np.stack(np.divmod(seeds, 2**32), axis=1).astype(np.uint32)
        views = []
        for places in _blocks(len(rows)):
            block, view = self._rules.start(keys[places])
            self._states = _scatter(self._states, rows[places], block)
            views.append(view)
        return self._on_host(views, len(rows))

    def step(
        self,
        parents: NDArray[np.intp],
        children: NDArray[np.intp],
        actions: NDArray[np.intp],
        draws: NDArray[np.intp],
    ) -> MoverView:
        """Write to each child's row what follows from its parent's, which may be the same row."""
        views = []
        for places in _blocks(len(parents)):
            block = _gather(self._states, parents[places])
            block, view = self._rules.step(block, actions[places], draws[places])
            self._states = _scatter(self._states, children[places], block)
            views.append(view)
        return self._on_host(views, len(parents))

    def copy_from(self, other: "StateStore", rows: NDArray[np.intp]) -> MoverView:
        """Those rows of the other become the first rows of this."""
        views = []
        for places in _blocks(len(rows)):
            block = _gather(other._states, rows[places])
            self._states = _scatter(self._states, places, block)
            views.append(self._rules.look(block))
        return self._on_host(views, len(rows))

    def adopt(self, game: Any, seat: int) -> None:
        """A `State` that was made elsewhere, in which `seat` is to move, becomes the first row."""
        self._states = _scatter(self._states, np.zeros(1, np.intp), self._rules.adopt(game, seat))

    def _on_host(self, blocks: list[Any], count: int) -> MoverView:
        """Every block has been started by now, so the device is waited for once."""
        packing = self._rules.views
        rows = np.concatenate(blocks) if blocks else np.zeros((0, packing.width), np.uint8)
        view: MoverView = packing.view(rows[:count])
        return view
