"""Asking a policy for one decision at a time, outside the loop."""

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.spec import SEAT, RoleSpec
from selfplay_league.core.turns import Observation, Policy, Turn


class SingleTurns:
    """Keeps what the loop would: each seat's memory, and the source of chance."""

    def __init__(self, role: RoleSpec, seed: int | np.random.Generator | None) -> None:
        self._role = role
        self._rng = np.random.default_rng(seed)
        self._memory: dict[int, NDArray[np.float32]] = {}

    def reset(self) -> None:
        self._memory.clear()

    def act(
        self, policy: Policy, leaves: Observation, legal: NDArray[np.bool_], seat: int, column: int
    ) -> NDArray[np.float32]:
        """A row of actions. `seat` is a place in the lineup, and `column` one among its role's."""
        observation = {name: leaf[None] for name, leaf in leaves.items()}
        observation[SEAT] = np.array([column])
        turn = Turn(
            role=self._role,
            copies=np.zeros(1, np.intp),
            seats=np.array([seat]),
            observation=observation,
            legal=legal[None],
            noise=self._rng.uniform(1e-12, 1, (1, self._role.actions.width)),
            memory=self._memory.get(seat, np.zeros((1, policy.memory_size), np.float32)),
        )
        choice = policy.act(turn)
        if choice.memory is not None:
            self._memory[seat] = choice.memory
        return np.asarray(choice.actions[0], np.float32)
