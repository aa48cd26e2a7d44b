"""What a language model is shown of a task."""

import inspect
from collections.abc import Iterable
from types import FunctionType
from typing import Any

from selfplay_league.core.faults import blamed
from selfplay_league.nmmo.curricula.tasks import Task
from selfplay_league.nmmo.game.specs import Source


def prompts(tasks: Iterable[Task], source: str | None) -> dict[str, str]:
    """By the task's name. The arguments come first, since a short model cuts off the end."""
    built = Source(source)
    found = {}
    for task in tasks:
        with blamed(task.name):
            spec = built.spec(task)
            code = _code(spec.eval_fn, {}) if spec.eval_fn else [spec.predicate.get_source_code()]
        arguments = ", ".join(f"{key}={value!r}" for key, value in task.arguments.items())
        found[task.name] = "\n".join(
            [
                "# A task in Neural MMO. The function gives its progress, from 0 to 1.",
                f"# Call: {task.predicate}({arguments})",
                f"# Rewarded: the {task.reward_to}, as a {task.kind}",
                *code,
            ]
        )
    return found


def _code(function: Any, seen: dict[Any, str]) -> list[str]:
    """Its source, and that of the functions that it calls."""
    seen[function] = inspect.getsource(function).strip()
    for name in function.__code__.co_names:
        called = function.__globals__.get(name)
        own = isinstance(called, FunctionType) and (
            called.__module__ == function.__module__ or called.__module__.startswith("nmmo.")
        )
        if own and called not in seen:
            _code(called, seen)
    return list(seen.values())
