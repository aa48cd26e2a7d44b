"""What the winners of 2023 kept their policies from doing, so that they need not learn to.

An ONNX export traces these on tensors, so they use only what arrays and tensors share.
"""

from selfplay_league.core.turns import Observation
from selfplay_league.networks.masks import LegalByChoice
from selfplay_league.nmmo.columns import ENTITY, PASSIVE


def giving(leaves: Observation, legal: LegalByChoice) -> None:
    """Items and gold go to rivals, and can only be lost that way."""
    for label in ("Give.InventoryItem", "Give.Target", "GiveGold.Target"):
        if label in legal:
            legal[label][:, :-1] = False
    if "GiveGold.Price" in legal:
        legal["GiveGold.Price"][:, 1:] = False  # or it would only add noise to the gradient


def dangerous_npcs(leaves: Observation, legal: LegalByChoice) -> None:
    """Neutral and hostile NPCs fight back, and outlast a seat that has no armour.

    nmmo makes a seat attack whenever it can, so this only turns an attack to another target.
    """
    if "Attack.Target" in legal:
        is_dangerous = leaves["Entity"][:, :, ENTITY["npc_type"]] > PASSIVE
        entities = is_dangerous.shape[1]
        targets = legal["Attack.Target"]
        targets[:, :entities] = targets[:, :entities] & ~is_dangerous
