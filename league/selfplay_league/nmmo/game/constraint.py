"""`nmmo.task.constraint`, which nmmo 2.1 dropped. The 2023 kit's curricula loop over its lists."""

import sys
from types import ModuleType

import nmmo.task
from nmmo.lib.event_code import EventCode
from nmmo.systems import item, skill


def restore_constraint() -> None:
    """The lists are in nmmo 2.0's order, and new each time, since a curriculum may change them."""
    module = ModuleType("nmmo.task.constraint")
    vars(module).update(
        event_names=[name for name, code in vars(EventCode).items() if isinstance(code, int)],
        combat_skills=[skill.Melee, skill.Mage, skill.Range],
        harvest_skills=[
            skill.Fishing,
            skill.Herbalism,
            skill.Prospecting,
            skill.Alchemy,
            skill.Carving,
        ],
        armour=[item.Hat, item.Top, item.Bottom],
        weapons=[item.Spear, item.Bow, item.Wand],
        tools=[item.Axe, item.Gloves, item.Rod, item.Pickaxe, item.Chisel],
        ammunition=[item.Runes, item.Arrow, item.Whetstone],
        consumables=[item.Potion, item.Ration],
    )
    sys.modules[module.__name__] = nmmo.task.constraint = module
