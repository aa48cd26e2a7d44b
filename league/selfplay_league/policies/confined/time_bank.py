"""The time that a submission has for a match.

Each seat brings `bank_seconds`, and each decision adds `increment_seconds`. Seats that decide in
one call cannot be timed apart, so they pool their banks, and each of them carries the pool's
balance to its next turn. What a seat leaves when it dies thus stays with the others.
"""

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.settings import SubmissionSettings


def available(
    limits: SubmissionSettings, balances: NDArray[np.float32], is_first: NDArray[np.bool_]
) -> float:
    """The seconds for one call. Both arrays have a row for each of one match's acting seats."""
    carried = 0.0 if is_first.all() else float(balances[~is_first].min())
    brought = limits.bank_seconds * int(is_first.sum())
    return carried + brought + limits.increment_seconds * len(balances)


def overdrawn(limits: SubmissionSettings) -> str:
    """The reason for the forfeit."""
    return (
        f"it used up its time bank, of {limits.bank_seconds:g} s for each seat in a match "
        f"and {limits.increment_seconds:g} s more for each decision"
    )
