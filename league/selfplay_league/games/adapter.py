"""What a game library's adapter must offer."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from selfplay_league.games.arena import Arena
from selfplay_league.games.spec import GameSpec, Spaces
from selfplay_league.policies.policy import Observation, Policy


@dataclass(frozen=True)
class Wants:
    """What the user of an arena needs of it."""

    leaves: Collection[str] = ()  # an adapter need compute no others
    infos: bool = False
    fresh: bool = False  # a new copy of the game for every match


class Adapter(Protocol):
    version: str
    seats: Mapping[str, Spaces]
    """By name, in the order of a lineup. Without the seat leaf, which the roles decide."""
    knows_seat: bool
    """Whether the encoding already shows each seat the game from its own side."""
    competitive: bool | None
    """Whether seats play against each other, if the game says."""
    bots: tuple[str, ...]
    random_opening: int

    def arena(self, spec: GameSpec, copies: int, wants: Wants) -> Arena: ...

    def bot(self, name: str, arena: Arena) -> Policy:
        """One of `bots`, which may look inside the arena."""

    def observation(self, seat: int, leaves: Observation, legal: NDArray[np.bool_]) -> Any:
        """One seat's leaves, in the form that the game itself gives them."""

    def action(self, seat: int, action: Any) -> NDArray[np.float32]:
        """An action in the game's own form, as a row."""
