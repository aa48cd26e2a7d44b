"""What the columns and codes of Neural MMO's tables mean. A test holds them against nmmo's own."""

SKILLS = ("melee", "range", "mage", "fishing", "herbalism", "prospecting", "carving", "alchemy")
MASKS = "ActionTargets"  # the part of nmmo's own observation that holds the legal options


def _numbered(names: str) -> dict[str, int]:
    return {name: column for column, name in enumerate(names.split())}


ENTITY = _numbered(
    "id npc_type row col damage time_alive freeze item_level attacker_id latest_combat_tick "
    "message gold health food water " + " ".join(f"{skill}_level {skill}_exp" for skill in SKILLS)
)
ITEM = _numbered(
    "id type_id owner_id level capacity quantity melee_attack range_attack mage_attack "
    "melee_defense range_defense mage_defense health_restore resource_restore equipped listed_price"
)
TILE = _numbered("row col material_id")

PASSIVE = 1  # the `npc_type` that never fights. Players have 0, and those that fight more
ITEM_TYPES = 18

MATERIALS = 16
WATER = (1,)
FISH = 15
FOOD = (4,)
IMPASSABLE = (0, 1, 5, 14, 15)
RESOURCES = (7, 9, 11, 13, 15)  # ore, trees, crystals, herbs and fish

MOVES = ((-1, 0), (1, 0), (0, 1), (0, -1), (0, 0))

_POINTS_AT = {"Target": "Entity", "InventoryItem": "Inventory", "MarketItem": "Market"}


def table_of(label: str) -> str | None:
    """The table whose rows a choice's options stand for. One more option is to do nothing."""
    return _POINTS_AT.get(label.partition(".")[2])
