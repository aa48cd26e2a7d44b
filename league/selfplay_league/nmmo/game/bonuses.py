"""Rewards for training alone: the 2023 starter kit's three, and the winner's for growing strong."""

from typing import Any

import numpy as np
from nmmo.lib.event_code import EventCode
from nmmo.lib.event_log import EventAttr
from numpy.typing import NDArray

from selfplay_league.nmmo.columns import MOVES, SKILLS
from selfplay_league.nmmo.game.rules import OwnOptions

_REMEMBERED_MOVES = 8
_MOST_FIRSTS = 3  # in a tick
_WHO_AND_WHAT = [EventAttr[column] for column in ("ent_id", "event", "type", "level")]


class Bonuses:
    """Of one match."""

    def __init__(self, own: OwnOptions, realm: Any, seats: int) -> None:
        self._own = own
        self._moves = np.full((seats, _REMEMBERED_MOVES), -1)
        self._known: set[tuple[int, ...]] = set()
        self._worth = np.zeros(seats)
        self._gains(realm)  # what a seat starts with is not paid for

    def after_step(self, realm: Any, moves: NDArray[Any]) -> NDArray[np.float64]:
        """By seat. Only the living are paid."""
        living, healed = np.zeros((2, len(self._moves)), np.bool_)
        for id, player in realm.players.items():
            living[id - 1] = True
            healed[id - 1] = player.resources.health_restore > 0
        own = self._own
        paid = own.heal_bonus * healed + own.explore_bonus * self._firsts(realm)
        paid = paid + own.meander_bonus * self._variety(moves) + self._gains(realm)
        return np.asarray(living * paid)

    def _gains(self, realm: Any) -> NDArray[np.float64]:
        """The change in each seat's worth. A loss is fined, so a round trip earns nothing."""
        before = self._worth.copy()
        for id, player in realm.players.items():
            self._worth[id - 1] = _worth(self._own, player)
        return self._worth - before

    def _variety(self, moves: NDArray[Any]) -> NDArray[np.float64]:
        """Bits of entropy in the last moves, less 1: pacing to and fro earns nothing."""
        self._moves = np.column_stack([self._moves[:, 1:], moves])
        shares = (self._moves[:, :, None] == np.arange(len(MOVES))).mean(axis=1)
        entropy = -(shares * np.log2(np.maximum(shares, 1e-9))).sum(axis=1)
        return np.where(self._moves[:, 0] >= 0, entropy - 1, 0)

    def _firsts(self, realm: Any) -> NDArray[np.float64]:
        """Events of a kind, type and level that are new to a seat. So is each step further out."""
        firsts = np.zeros(len(self._moves))
        for row in realm.event_log.get_data(tick=realm.tick)[:, _WHO_AND_WHAT].tolist():
            if row[0] > 0 and (row[1] == EventCode.GO_FARTHEST or tuple(row) not in self._known):
                self._known.add(tuple(row))
                firsts[row[0] - 1] += 1
        return np.minimum(firsts, _MOST_FIRSTS)


def _worth(own: OwnOptions, player: Any) -> float:
    worth = 0.0
    if own.health_bonus:
        worth += own.health_bonus * player.resources.health.val
    if own.experience_bonus:  # of its best skill, since levels unlock weapons, tools and armour
        worth += own.experience_bonus * max(getattr(player, f"{each}_exp").val for each in SKILLS)
    if own.gold_bonus:
        worth += own.gold_bonus * player.gold.val
    if own.armour_bonus:
        worn = player.equipment
        defence = worn.melee_defense + worn.range_defense + worn.mage_defense
        worth += own.armour_bonus * defence / 3
    return worth
