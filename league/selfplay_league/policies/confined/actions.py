"""Finding the actions of a submission that the game cannot take."""

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.spec import Actions
from selfplay_league.core.turns import ActionRules

_LARGEST = float(np.finfo(np.float32).max)


def illegal_rows(
    actions: Actions, rules: ActionRules, legal: NDArray[np.bool_], rows: NDArray[np.float64]
) -> dict[int, str]:
    """What is wrong with each row that the game cannot take."""
    wrong: dict[int, str] = {}
    start = 0
    for column, options in enumerate(actions.choices):
        chosen = rows[:, column]
        exists = (chosen >= 0) & (chosen < options) & (chosen == np.floor(chosen))
        allowed = legal[np.arange(len(rows)), start + np.where(exists, chosen, 0).astype(np.intp)]
        for row in np.flatnonzero(~(exists & (allowed | rules.masks_are_advice))).tolist():
            name = actions.labels[column] if actions.labels else f"choice {column}"
            why = "was not legal then" if exists[row] else f"is not one of 0 to {options - 1}"
            wrong.setdefault(row, f"it gave {chosen[row]:.9g} for {name}, which {why}")
        start += options
    for row, column in np.argwhere(~(np.abs(rows) <= _LARGEST)).tolist():
        wrong.setdefault(row, f"it gave {rows[row, column]:g} in column {column} of its action")
    return wrong
