"""Refusing the numbers of a game that would poison training."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.errors import BadInput

LARGEST_REWARD = 1e30  # rewards are kept and summed as float32


def reward_complaint(reward: object) -> str:
    return f"its reward should be a finite number, but is {reward!s:.60}"


def check_finite(values: NDArray[Any], what: str) -> None:
    wrong = values[~np.isfinite(values)]
    if wrong.size:
        raise BadInput(f"{what} should be finite, but holds {wrong[0]}")
