"""The one batched interface that every game is played through."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from selfplay_league.games.spec import GameSpec, RoleSpec
from selfplay_league.policies.policy import Observation, Policy


@dataclass(frozen=True)
class RoleStep:
    """One role's seats. Every array starts `[copies, the role's seats]`."""

    observation: Observation  # [copies, seats, ...]; current where a seat acts or is truncated
    legal: NDArray[np.bool_]  # [copies, seats, actions]; current where a seat acts
    acting: NDArray[np.bool_]
    reward: NDArray[np.float32]  # from the last step, whoever acted in it
    terminated: NDArray[np.bool_]  # the last step ended this seat's play for good
    truncated: NDArray[np.bool_]  # the last step cut it short

    @classmethod
    def empty(cls, role: RoleSpec, copies: int, leaves: Collection[str]) -> Self:
        grid = (copies, len(role.seats))
        return cls(
            observation={leaf: np.zeros(grid + role.leaves[leaf], np.float32) for leaf in leaves},
            legal=np.zeros((*grid, role.actions), np.bool_),
            acting=np.zeros(grid, np.bool_),
            reward=np.zeros(grid, np.float32),
            terminated=np.zeros(grid, np.bool_),
            truncated=np.zeros(grid, np.bool_),
        )


@dataclass(frozen=True)
class Step:
    """The arena as it stands. The arrays are its own, and the next call overwrites them."""

    roles: dict[str, RoleStep]
    over: NDArray[np.bool_]  # [copies]; the last step ended this copy's match
    scores: NDArray[np.float64]  # [copies, all seats]; current where the match is over


class Arena(Protocol):
    """A batch of copies of one game. A copy is idle until it is reset, and once it is over."""

    spec: GameSpec
    copies: int

    def reset(self, copies: Sequence[int], seeds: Sequence[int]) -> Step:
        """Start a match in each of these copies. Its seed decides all chance in it."""

    def step(self, actions: NDArray[np.int64]) -> Step:
        """Apply `actions[copy, seat]` for every seat that acts."""

    def bot(self, name: str) -> Policy:
        """One of the game's own bots, which may look inside this arena."""


class Game(Protocol):
    spec: GameSpec

    def arena(self, copies: int, leaves: Collection[str]) -> Arena:
        """An arena that computes only the observation leaves named."""
