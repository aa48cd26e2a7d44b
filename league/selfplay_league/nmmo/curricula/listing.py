"""Tasks as a file of `TaskSpec`s lists them, and which of them are held out."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.errors import BadInput
from selfplay_league.nmmo.curricula.tasks import Task, usual_group

HELD_OUT_TAG = "eval"


class Listed(NamedTuple):
    task: Task
    tags: Sequence[str]
    vector: NDArray[np.float16] | None = None


def tags_of(given: object) -> list[str]:
    """nmmo does not check them, so one tag may have been given without its list."""
    if isinstance(given, str):
        return [given] if given else []
    if isinstance(given, set | frozenset):
        return sorted(map(str, given))
    return list(map(str, given)) if isinstance(given, list | tuple) else []


def split_by_tag(
    listed: Sequence[Listed], held_out: Sequence[Listed], say: Callable[[str], object]
) -> dict[str, Sequence[Listed]]:
    """A syllabus's `tasks` and `held_out`.

    Meta MMO keeps both in one list. It evaluates on those that are tagged `eval`, and trains on
    the others. Its files are known by a task that is listed both ways, which release 0.1.0
    refused. In any other file the tag is a group's name, as it was then.
    """
    tagged = [each for each in listed if HELD_OUT_TAG in each.tags]
    others = [each for each in listed if HELD_OUT_TAG not in each.tags]
    groups = {each.task.name: each.task.group for each in others}
    if all(groups.get(each.task.name) in (None, each.task.group) for each in tagged):
        if tagged and others and not held_out:
            say(f"the tag `{HELD_OUT_TAG}` holds nothing out; list such tasks as `held_out`")
        return {"tasks": listed, "held_out": held_out}
    if held_out:
        raise BadInput(
            f"the tag `{HELD_OUT_TAG}` holds out {tagged[0].task.name}, and other evaluation tasks "
            "are given apart; leave out either those or the tag"
        )
    say(
        f"the tag `{HELD_OUT_TAG}` holds out {len(tagged):,} of the {len(listed):,} entries, "
        "and they replace the game's own evaluation tasks"
    )
    return {"tasks": others, "held_out": list(map(_regrouped, tagged))}


def _regrouped(listed: Listed) -> Listed:
    """The tag that holds it out is not its group."""
    task = listed.task
    groups = [tag for tag in listed.tags if tag != HELD_OUT_TAG]
    group = groups[0] if groups else usual_group(task.predicate, task.arguments)
    return listed._replace(task=task.model_copy(update={"group": group}))
