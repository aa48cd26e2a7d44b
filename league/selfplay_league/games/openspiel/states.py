"""What both the arena and a search ask of OpenSpiel's states."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyspiel
from numpy.typing import NDArray

from selfplay_league.core.errors import BadInput

# What `current_player()` gives in place of a seat.
CHANCE_PLAYER = int(pyspiel.PlayerId.CHANCE)
ALL_PLAYERS = int(pyspiel.PlayerId.SIMULTANEOUS)
TERMINAL_PLAYER = int(pyspiel.PlayerId.TERMINAL)


def legal_masks(legal_actions: Sequence[Sequence[int]], actions: int) -> NDArray[np.bool_]:
    """`[states, actions]`, from each state's list."""
    counts = np.fromiter(map(len, legal_actions), np.intp, len(legal_actions))
    rows = np.arange(len(counts)).repeat(counts)
    masks = np.zeros((len(counts), actions), np.bool_)
    masks[rows, np.fromiter(chain.from_iterable(legal_actions), np.intp, len(rows))] = True
    return masks


def no_legal_action(state: Any) -> BadInput:
    return BadInput(
        f"after the actions {state.history()[-20:]}, player {state.current_player()} "
        "has no legal action, but `is_terminal()` is false"
    )
