"""Which seat gets which task."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from selfplay_league.nmmo.curricula.tasks import Task


def deal_by_weight(weights: Sequence[float], seats: int, rng: np.random.Generator) -> list[int]:
    return list(rng.choice(len(weights), seats, p=np.divide(weights, sum(weights))).tolist())


def deal_by_group(
    tasks: Sequence[Task], seats: int, rng: np.random.Generator
) -> tuple[list[int], NDArray[np.float64]]:
    """Each seat's task, with the groups as even as they can be, and the tasks in each.

    Where the groups do not divide the seats, the second array makes up for it: weighted by that,
    a mean over the seats is the mean over the groups.
    """
    members = defaultdict(list)
    for number, task in enumerate(tasks):
        members[task.group].append(number)
    groups = list(members.values())
    of_seat = rng.permutation(np.resize(rng.permutation(len(groups)), seats))
    sizes = np.bincount(of_seat, minlength=len(groups))
    dealt = np.zeros(seats, np.int64)
    for number, group in enumerate(groups):
        dealt[of_seat == number] = rng.permutation(np.resize(rng.permutation(group), sizes[number]))
    return dealt.tolist(), seats / np.count_nonzero(sizes) / sizes[of_seat]
