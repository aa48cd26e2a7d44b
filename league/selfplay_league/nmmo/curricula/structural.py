"""Task vectors that need no language model: tasks that share parts have vectors that are close."""

import hashlib
import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from selfplay_league.nmmo.curricula.tasks import Task

# Checkpoints record this name. Other vectors would need another.
STRUCTURAL = "structural-1"


def structural_vector(task: Task, width: int) -> NDArray[np.float16]:
    """The weighted sum of a fixed direction for each of the task's parts."""
    total = sum(
        (weight * _direction(part, width) for part, weight in _parts(task)), np.zeros(width)
    )
    return np.asarray(total, np.float16)


def _parts(task: Task) -> Iterator[tuple[str, float]]:
    yield f"predicate {task.predicate}", 1
    yield f"{task.kind} for the {task.reward_to}", 0.5
    for key, value in task.arguments.items():
        if isinstance(value, int | float):
            yield f"amount {key}", math.copysign(math.log1p(abs(value)), value) / 4
        else:
            yield f"value {value}", 1


def _direction(part: str, width: int) -> NDArray[np.float64]:
    """Signs from a hash, which no release of numpy can change. The length is 1."""
    bits = np.frombuffer(hashlib.shake_256(part.encode()).digest(width), np.uint8) & 1
    return np.asarray((2.0 * bits - 1) / math.sqrt(width))
