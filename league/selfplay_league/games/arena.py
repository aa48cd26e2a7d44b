"""The one batched interface that every game is played through."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.spec import SEAT, GameSpec, RoleSpec
from selfplay_league.core.turns import Observation

Allocate = Callable[[tuple[int, ...], Any], NDArray[Any]]
Info = Mapping[str, Any]
TRY = "try"  # in a game with tasks, the key of a seat's `Try` in its last info
RoleActions = Mapping[str, NDArray[np.float32]]  # by role: [copies, its seats, action width]


@dataclass(frozen=True)
class RoleStep:
    """One role's seats. Every array starts `[copies, the role's seats]`."""

    observation: Observation  # [copies, seats, ...]; the last that each seat was shown
    legal: NDArray[np.bool_]  # [copies, seats, all choices' options]; current where a seat acts
    acting: NDArray[np.bool_]
    reward: NDArray[np.float32]  # from the last step, whoever acted in it
    terminated: NDArray[np.bool_]  # the last step ended this seat's play
    truncated: NDArray[np.bool_]  # the last step cut it short

    @classmethod
    def empty(
        cls, role: RoleSpec, copies: int, leaves: Collection[str], allocate: Allocate = np.zeros
    ) -> Self:
        grid = (copies, len(role.seats))
        observation = {
            name: allocate(grid + leaf.shape, leaf.dtype)
            for name, leaf in role.leaves.items()
            if name in leaves
        }
        if SEAT in observation:
            observation[SEAT][:] = np.arange(len(role.seats))
        return cls(
            observation=observation,
            legal=allocate((*grid, sum(role.actions.choices)), np.bool_),
            acting=allocate(grid, np.bool_),
            reward=allocate(grid, np.float32),
            terminated=allocate(grid, np.bool_),
            truncated=allocate(grid, np.bool_),
        )

    def part(self, index: Any) -> "RoleStep":
        """Every array at `index`: views for a slice of the copies, and copies otherwise."""
        return RoleStep(
            observation={name: leaf[index] for name, leaf in self.observation.items()},
            legal=self.legal[index],
            acting=self.acting[index],
            reward=self.reward[index],
            terminated=self.terminated[index],
            truncated=self.truncated[index],
        )


@dataclass(frozen=True)
class Step:
    """The arena as it stands. The arrays are its own, and the next call overwrites them."""

    roles: dict[str, RoleStep]
    over: NDArray[np.bool_]  # [copies]; the last step ended this copy's match
    returns: NDArray[np.float64]  # [copies, all seats]; the sum of the match's rewards so far
    infos: dict[tuple[int, int], Info] = field(default_factory=dict)  # by copy and seat; the last

    @classmethod
    def empty(cls, spec: GameSpec, copies: int, allocate: Allocate = np.zeros) -> Self:
        roles = {
            role.name: RoleStep.empty(role, copies, role.leaves, allocate) for role in spec.roles
        }
        return cls(roles, allocate((copies,), np.bool_), allocate((copies, spec.seats), np.float64))

    def stop(self, copies: NDArray[np.intp]) -> None:
        for role in self.roles.values():
            role.acting[copies] = False

    def clear_results(self) -> None:
        """Forget what the last step paid and ended, before the next."""
        self.over[:] = False
        for role in self.roles.values():
            role.reward[:] = 0
            role.terminated[:] = False
            role.truncated[:] = False


@runtime_checkable
class Inspectable(Protocol):
    """An arena whose games are Python objects."""

    def game_object(self) -> object:
        """Of its first copy, once that has been reset, and beneath any wrappers."""


class Arena(Protocol):
    """A batch of copies of one game. A copy is idle until it is reset, and once it is over."""

    spec: GameSpec
    copies: int

    def reset(self, copies: Sequence[int], seeds: Sequence[int]) -> Step:
        """Start a match in each of these copies. Its seed decides all chance in it."""

    def step(self, actions: RoleActions) -> Step:
        """Apply the action of every seat that acts."""

    def stop(self, copies: NDArray[np.intp]) -> None:
        """Leave these copies idle, although their matches are not over."""

    def close(self) -> None: ...
