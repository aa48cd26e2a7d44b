"""Judging a submission's actions, and standing in for those that it failed to give."""

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.spec import Actions

# In Neural MMO the last target or item is none, and the last direction is to stay. The game
# takes those at any time, although it masks the latter.
_LAST_DOES_NOTHING = (".Target", ".InventoryItem", ".MarketItem", ".Direction")
_LARGEST = float(np.finfo(np.float32).max)


def idle_actions(actions: Actions, legal: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Nothing, where the game has that; else the first legal option, and the number nearest 0."""
    rows, start = np.zeros((len(legal), actions.width), np.float32), 0
    for column, options in enumerate(actions.choices):
        rests = actions.is_nmmo and actions.labels[column].endswith(_LAST_DOES_NOTHING)
        rows[:, column] = options - 1 if rests else legal[:, start : start + options].argmax(axis=1)
        start += options
    for column, (low, high) in enumerate(actions.ranges, len(actions.choices)):
        rows[:, column] = np.clip(0.0, low, high)
    return rows


def illegal_rows(
    actions: Actions, legal: NDArray[np.bool_], rows: NDArray[np.float64]
) -> dict[int, str]:
    """What is wrong with each row that the game cannot take.

    Neural MMO's masks are advice: it passes over an action that cannot be done, and the
    competition's entries relied on that.
    """
    wrong: dict[int, str] = {}
    start = 0
    for column, options in enumerate(actions.choices):
        chosen = rows[:, column]
        exists = (chosen >= 0) & (chosen < options) & (chosen == np.floor(chosen))
        allowed = legal[np.arange(len(rows)), start + np.where(exists, chosen, 0).astype(np.intp)]
        for row in np.flatnonzero(~(exists & (allowed | actions.is_nmmo))).tolist():
            name = actions.labels[column] if actions.labels else f"choice {column}"
            why = "was not legal then" if exists[row] else f"is not one of 0 to {options - 1}"
            wrong.setdefault(row, f"it gave {chosen[row]:.9g} for {name}, which {why}")
        start += options
    for row, column in np.argwhere(~(np.abs(rows) <= _LARGEST)).tolist():
        wrong.setdefault(row, f"it gave {rows[row, column]:g} in column {column} of its action")
    return wrong
