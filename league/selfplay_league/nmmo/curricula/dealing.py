"""Which seat gets which task."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.task_results import Try
from selfplay_league.nmmo.curricula.tasks import Task

# By task: a digit for each recent try, oldest first, made of these bits.
History = Mapping[str, str]
_COMPLETED, _REWARDED_TWICE = 1, 2

_REMEMBERED, _ENOUGH = 50, 10
_OUT_OF_REACH = 0.1  # still drawn, since the learner changes


def remembered(history: History, tries: Iterable[Try]) -> dict[str, str]:
    updated = dict(history)
    for each in tries:
        digit = _COMPLETED * each.completed + _REWARDED_TWICE * (each.rewards >= 2)
        updated[each.task] = f"{updated.get(each.task, '')}{digit}"[-_REMEMBERED:]
    return updated


def is_learnable(recent: str) -> bool:
    """Neither mastered nor hopeless. A task with few tries gets the benefit of the doubt."""
    if len(recent) < _ENOUGH:
        return True
    completed, rewarded = (
        sum(bool(int(digit) & bit) for digit in recent) / len(recent)
        for bit in (_COMPLETED, _REWARDED_TWICE)
    )
    return completed < 0.8 and (completed >= 0.05 or rewarded >= 0.1)


def learnability_weights(tasks: Sequence[Task], history: History) -> list[float]:
    return [
        task.weight * (1 if is_learnable(history.get(task.name, "")) else _OUT_OF_REACH)
        for task in tasks
    ]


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
    dealt, sizes = np.zeros(seats, np.int64), np.bincount(of_seat, minlength=len(groups))
    for number, group in enumerate(groups):
        dealt[of_seat == number] = rng.permutation(np.resize(rng.permutation(group), sizes[number]))
    return dealt.tolist(), seats / np.count_nonzero(sizes) / sizes[of_seat]
