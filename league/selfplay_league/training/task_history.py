"""How a learner has lately done at each task, and so which tasks are within its reach."""

from collections.abc import Iterable, Mapping

from selfplay_league.core.task_results import Try

# By task: a digit for each recent try, oldest first, made of the two bits below.
TaskHistory = Mapping[str, str]
_COMPLETED = 1
_REWARDED_TWICE = 2

_TRIES_REMEMBERED = 50
_TRIES_TO_JUDGE = 10
_OUT_OF_REACH = 0.1  # still drawn, since the learner changes


def remembered(history: TaskHistory, tries: Iterable[Try]) -> dict[str, str]:
    updated = dict(history)
    for each in tries:
        digit = _COMPLETED * each.completed + _REWARDED_TWICE * (each.rewards >= 2)
        updated[each.task] = f"{updated.get(each.task, '')}{digit}"[-_TRIES_REMEMBERED:]
    return updated


def is_learnable(recent: str) -> bool:
    """Neither mastered nor hopeless. A task with few tries gets the benefit of the doubt."""
    if len(recent) < _TRIES_TO_JUDGE:
        return True
    completed = _share_with(_COMPLETED, recent)
    rewarded = _share_with(_REWARDED_TWICE, recent)
    return completed < 0.8 and (completed >= 0.05 or rewarded >= 0.1)


def learnability_weights(weights: Mapping[str, float], history: TaskHistory) -> list[float]:
    """The tasks' `weights`, lowered for those that are out of reach or mastered."""
    return [
        weight * (1 if is_learnable(history.get(task, "")) else _OUT_OF_REACH)
        for task, weight in weights.items()
    ]


def _share_with(bit: int, recent: str) -> float:
    return sum(bool(int(digit) & bit) for digit in recent) / len(recent)
