"""What Meta MMO's team wrapper reads from the game itself, beyond a seat's observation.

These leaves are no part of a game's description. An arena writes them only when asked to.
"""

# nmmo's systems, in the order of its `system_states`.
SYSTEMS = (
    "TERRAIN",
    "RESOURCE",
    "COMBAT",
    "NPC",
    "PROGRESSION",
    "ITEM",
    "EQUIPMENT",
    "PROFESSION",
    "EXCHANGE",
    "COMMUNICATION",
)

# The codes below are those that Meta MMO's policies were trained on.
# What another entity is to a seat:
ENEMY = 4
TO_DESTROY = 5
TEAMMATE = 6
TO_PROTECT = 7
# Who holds the centre. It is 0 if the centre is out of sight, or is not the seat's goal.
UNSEIZED = 1
SEIZED_BY_US = 2
SEIZED_BY_OTHERS = 3

LEAVES = ("TeamReward", "Systems", "MapSize", "Centre", "Team", "Targets", "Muted")
