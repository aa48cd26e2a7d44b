"""What the columns and codes of Neural MMO's tables mean. A test holds them against nmmo's own."""

ENTITY = {
    "id": 0,
    "npc_type": 1,
    "row": 2,
    "col": 3,
    "attacker_id": 8,
    "latest_combat_tick": 9,
    "message": 10,
    "health": 12,
    "food": 13,
    "water": 14,
}
PASSIVE = 1  # the `npc_type` that never fights. Players have 0, and those that fight more
ITEM = {"type_id": 1, "level": 3}
ITEM_TYPES = 18

MATERIAL_COLUMN = 2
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
