"""What one score is worth against another."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Score = TypeVar("Score", float, NDArray[np.float64])


def win_share(ours: Score, theirs: Score) -> Score:
    """1 for a win, 0.5 for a tie and 0 for a loss. Arrays are compared element by element."""
    share: Score = (ours > theirs) + (ours == theirs) / 2
    return share
