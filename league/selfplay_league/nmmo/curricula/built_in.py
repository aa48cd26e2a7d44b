"""The tasks that the games come with."""

from itertools import product
from typing import Any

from selfplay_league.nmmo.curricula.tasks import Task, task

_STYLES = ("Melee", "Range", "Mage")
_SKILLS = (*_STYLES, "Fishing", "Herbalism", "Prospecting", "Carving", "Alchemy")
_AMMUNITION = ("Whetstone", "Arrow", "Runes")
_CONSUMABLES = ("Ration", "Potion")
_ARMOUR = ("Hat", "Top", "Bottom")
_WEAPONS = ("Spear", "Bow", "Wand")
_TOOLS = ("Rod", "Gloves", "Pickaxe", "Axe", "Chisel")
_EQUIPMENT = (*_ARMOUR, *_WEAPONS, *_TOOLS, *_AMMUNITION)


def _each(predicate: str, weight: float = 1, **arguments: Any) -> list[Task]:
    """A task for every combination of the arguments that are tuples."""
    choices = [value if isinstance(value, tuple) else (value,) for value in arguments.values()]
    return [
        task(predicate, dict(zip(arguments, values, strict=True)), weight=weight)
        for values in product(*choices)
    ]


# The 63 tasks of the NeurIPS 2023 competition.
_NEURIPS23 = (
    *_each("TickGE", num_tick=1024),
    *_each("CountEvent", event="PLAYER_KILL", N=20),
    *_each("DefeatEntity", agent_type="npc", level=(1, 3), num_agent=20),
    *_each("CountEvent", event="GO_FARTHEST", N=64),
    *_each("OccupyTile", row=80, col=80),
    *_each("AttainSkill", skill=_SKILLS, level=10, num_agent=1),
    *_each("HarvestItem", item=_AMMUNITION, level=(1, 3), quantity=20),
    *_each("ConsumeItem", item=_CONSUMABLES, level=(1, 3), quantity=20),
    *_each("EquipItem", item=_EQUIPMENT, level=(1, 3), num_agent=1),
    *_each("FullyArmed", combat_style=_STYLES, level=(1, 3), num_agent=1),
    *_each("CountEvent", event=("EARN_GOLD", "BUY_ITEM"), N=20),
    *_each("EarnGold", amount=100),
    *_each("HoardGold", amount=100),
    *_each("MakeProfit", amount=100),
)

# The same six groups, within reach in 128 ticks.
_SMALL = (
    *_each("TickGE", num_tick=128),
    *_each("CountEvent", event="PLAYER_KILL", N=4),
    *_each("CountEvent", event="GO_FARTHEST", N=12),
    *_each("AttainSkill", skill=_STYLES, level=4, num_agent=1),
    *_each("HarvestItem", item=_AMMUNITION, level=1, quantity=4),
    *_each("EarnGold", amount=12),
)

HELD_OUT = {"nmmo:neurips23": _NEURIPS23, "nmmo:small": _SMALL}

# None of these is held out. Staying alive weighs most, since every other task needs it.
TRAINING = (
    *_each("TickGE", 12, num_tick=(50, 100, 200, 500)),
    *_each("CountEvent", 6, event=("EAT_FOOD", "DRINK_WATER"), N=(10, 30, 100)),
    *_each("CountEvent", 4, event="GO_FARTHEST", N=(8, 24, 48)),
    *_each("CountEvent", 2, event="SCORE_HIT", N=(10, 50)),
    *_each("CountEvent", 2, event="PLAYER_KILL", N=(1, 3, 10)),
    *_each("DefeatEntity", 2, agent_type="npc", level=(1, 2), num_agent=(1, 5)),
    *_each("AttainSkill", skill=_SKILLS, level=(2, 5), num_agent=1),
    *_each("HarvestItem", item=(*_AMMUNITION, *_CONSUMABLES), level=1, quantity=(2, 10)),
    *_each("ConsumeItem", item=_CONSUMABLES, level=1, quantity=(1, 5)),
    *_each("CountEvent", 2, event="EQUIP_ITEM", N=(1, 3, 6)),
    *_each("EquipItem", 0.5, item=_EQUIPMENT, level=2, num_agent=1),
    *_each("CountEvent", event=("LIST_ITEM", "EARN_GOLD", "BUY_ITEM"), N=(1, 5)),
    *_each("EarnGold", amount=(5, 30)),
    *_each("HoardGold", amount=(5, 30)),
    *_each("MakeProfit", amount=(5, 30)),
)
