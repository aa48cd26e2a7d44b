"""Tasks like the held-out ones, with other amounts, which no entrant can have tuned for."""

import random
from collections.abc import Sequence

from pydantic import JsonValue

from selfplay_league.nmmo.curricula.tasks import Task, task

_DRAWS = 20  # for a variant that no list has


def varied(held_out: Sequence[Task], trained: Sequence[Task], seed: int) -> list[Task]:
    """Each whole number of 4 or more is lowered by up to a quarter, or by 2, to stay in reach.

    A custom task stays as it is, and so does one with no such number or no unlisted variant.
    """
    rng = random.Random(seed)
    taken = {each.name for each in (*held_out, *trained)}
    found = []
    for original in held_out:
        variants = [] if original.custom else [_variant(original, rng) for _ in range(_DRAWS)]
        unseen = (
            each
            for each in variants
            if each.arguments != original.arguments and each.name not in taken
        )
        found.append(next(unseen, original))
        taken.add(found[-1].name)
    return found


def _variant(original: Task, rng: random.Random) -> Task:
    arguments = {name: _lowered(value, rng) for name, value in original.arguments.items()}
    fields = original.model_dump(exclude={"name", "predicate", "arguments"})
    return task(original.predicate, arguments, **fields)


def _lowered(value: JsonValue, rng: random.Random) -> JsonValue:
    if isinstance(value, int) and value >= 4:
        return value - rng.randint(1, max(2, value // 4))
    return value
