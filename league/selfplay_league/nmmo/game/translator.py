"""The translator of Neural MMO, which takes one agent's observation."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.errors import BadInput
from selfplay_league.core.spec import Spaces
from selfplay_league.games.environments.observations import read_leaves
from selfplay_league.games.translator import NEEDS_OPTIONS, PolicyInput
from selfplay_league.nmmo.game.spaces import Codec


class NmmoTranslator:
    def __init__(self, spaces: Spaces, codec: Codec) -> None:
        """`spaces` are the network's, and `codec` is the game's as it was opened."""
        self._spaces = spaces
        try:
            self._codec = codec if spaces.actions == codec.spaces.actions else codec.resized(spaces)
        except KeyError as table:
            raise BadInput(f"the network does not read {table}; {NEEDS_OPTIONS}") from None

    def read(self, observation: Any, legal: Any, seat: int) -> PolicyInput:
        if legal is not None:
            raise BadInput("an observation of Neural MMO holds its own masks; leave out `legal`")
        leaves = read_leaves(observation, self._spaces.leaves, root="")
        flags = np.zeros((1, sum(self._spaces.actions.choices)), np.bool_)
        try:
            self._codec.write_masks({0: observation}, flags)
        except (KeyError, ValueError):
            raise BadInput(
                f"the observation's ActionTargets should be masks for {self._spaces.actions}"
            ) from None
        return PolicyInput(leaves, flags[0])

    def action(self, row: NDArray[np.float32]) -> Any:
        return self._codec.actions(row[None])[0]
