"""One task, named as nmmo names it, and the group that it is scored in."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue

from selfplay_league.core.errors import BadInput
from selfplay_league.core.records import Record
from selfplay_league.core.spec import Options

Text = Annotated[str, Field(min_length=1, max_length=300, pattern=r"^[^\x00-\x1f\x7f]*$")]

# The built-in predicates' arguments that are classes, and the nmmo module that has them. In any
# other argument, a class is written like "item.Hat".
CLASS_ARGUMENTS = {
    "item": "item",
    "skill": "skill",
    "combat_style": "skill",
    "tile_type": "material",
}
CLASS_NAME = re.compile(r"(item|skill|material)\.(\w+)")

# By predicate, or by the event that it counts. These are the 2023 competition's six groups.
_GROUPS = {
    "survival": "TickGE StayAlive EAT_FOOD DRINK_WATER",
    "combat": "PLAYER_KILL DefeatEntity SCORE_HIT ScoreHit FireAmmo",
    "exploration": "GO_FARTHEST OccupyTile CanSeeTile DistanceTraveled ProgressTowardCenter",
    "skill": "AttainSkill GainExperience LEVEL_UP",
    "item": "HarvestItem ConsumeItem EquipItem FullyArmed OwnItem HARVEST_ITEM CONSUME_ITEM "
    "EQUIP_ITEM",
    "market": "EARN_GOLD BUY_ITEM LIST_ITEM EarnGold HoardGold MakeProfit SpendGold BuyItem "
    "ListItem",
}
_GROUP_OF = {member: group for group, members in _GROUPS.items() for member in members.split()}


class Task(Record):
    name: Text
    predicate: Text
    arguments: Options = Field(default={})
    reward_to: Literal["agent", "team"] = "agent"
    kind: Text = "Task"
    """nmmo's `task_cls`, which turns progress into rewards."""
    kind_arguments: Options = Field(default={})
    weight: Annotated[float, Field(ge=0, le=1e9)] = 1
    group: Text
    custom: bool = False
    """Whether the curriculum's source is needed to build it."""


def task(predicate: str, arguments: Options, **fields: Any) -> Task:
    """A task with nmmo's own name for it, in its usual group unless `fields` say otherwise."""
    listed = "_".join(f"{key}:{_shown(value)}" for key, value in arguments.items())
    kind = fields.get("kind", "Task")
    reward_to = fields.get("reward_to", "agent")
    usual: dict[str, Any] = {
        "name": f"{kind}_{predicate}_({listed})_reward_to:{reward_to}",
        "group": usual_group(predicate, arguments),
    }
    given = {key: value for key, value in fields.items() if value is not None}
    return Task(predicate=predicate, arguments=arguments, **usual | given)


def usual_group(predicate: str, arguments: Options) -> str:
    return _GROUP_OF.get(str(arguments.get("event", predicate)), "other")


def _shown(value: JsonValue) -> str:
    named = CLASS_NAME.fullmatch(value) if isinstance(value, str) else None
    return named[2] if named else str(value)


def class_argument(key: str, module: str, name: str) -> str | None:
    """How a class of nmmo's is written as the argument `key`, if it can be."""
    written = f"{module.rpartition('.')[2]}.{name}"
    if not (module.startswith("nmmo.") and CLASS_NAME.fullmatch(written)):
        return None
    return written.removeprefix(f"{CLASS_ARGUMENTS.get(key)}.")


def merged(tasks: Iterable[Task]) -> tuple[Task, ...]:
    """A task that is listed twice is one, with both weights."""
    found: dict[str, Task] = {}
    for each in tasks:
        if known := found.get(each.name):
            if known.group != each.group:
                raise BadInput(
                    f"{each.name} is listed in the groups {known.group} and {each.group}, and a "
                    "task has one; in Python, its first tag is its group"
                )
            if known != each.model_copy(update={"weight": known.weight}):
                raise BadInput(f"two different tasks are named {each.name}")
            each = each.model_copy(update={"weight": known.weight + each.weight})
        found[each.name] = each
    return tuple(found.values())
