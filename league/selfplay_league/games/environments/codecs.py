"""What the adapters of all games that have Gymnasium's spaces share."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.spec import Spaces
from selfplay_league.core.turns import Observation
from selfplay_league.games.adapter import Adapter
from selfplay_league.games.environments.actions import ActionCodec
from selfplay_league.games.environments.observations import ObservationCodec


class Codecs:
    """One seat's, between the game's nested values and our arrays."""

    def __init__(self, observation_space: Any, action_space: Any) -> None:
        self.observation = ObservationCodec(observation_space)
        self.action = ActionCodec(action_space)

    def spaces(self) -> Spaces:
        leaves = self.observation.leaves
        return Spaces(leaves=leaves, encoding=tuple(leaves), actions=self.action.actions)


class CodecAdapter(Adapter):
    def __init__(self, codecs: Mapping[str, Codecs], version: str) -> None:
        """`codecs` are by the seat's name, in the order of a lineup."""
        self.version = version
        self.seats: Mapping[str, Spaces] = {name: own.spaces() for name, own in codecs.items()}
        self._codecs = list(codecs.values())

    def observation(self, seat: int, leaves: Observation, legal: NDArray[np.bool_]) -> Any:
        return self._codecs[seat].observation.nested(leaves, legal)

    def action(self, seat: int, action: Any) -> NDArray[np.float32]:
        return self._codecs[seat].action.row(action)
