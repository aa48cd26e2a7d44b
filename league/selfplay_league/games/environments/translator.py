"""The translator of a game that has spaces."""

from collections.abc import Mapping
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.errors import BadInput
from selfplay_league.core.spec import Spaces
from selfplay_league.games.environments.actions import ActionCodec
from selfplay_league.games.environments.observations import MASK, read_leaves
from selfplay_league.games.environments.plain_space import plain_space
from selfplay_league.games.translator import NEEDS_OPTIONS, PolicyInput, Translator

MASK_IN_INFO = f"info[{MASK!r}], or what the game's `action_masks()` returns"
_BESIDE_MASK = "observation/observation"  # the one leaf of PettingZoo's classic games


class SpaceTranslator:
    def __init__(
        self, spaces: Spaces, codec: ActionCodec | None = None, mask_source: str | None = None
    ) -> None:
        """`spaces` are the network's, and `codec` is the game's unless its actions are plain.

        `mask_source` says where the user finds the mask, in a game that keeps it apart.
        """
        self.spaces = spaces
        self._mask_source = mask_source
        if codec and codec.actions == spaces.actions:
            self._codec = codec
            return
        space = plain_space(spaces.actions)
        if space is None or (codec and not codec.is_plain):
            raise BadInput(
                f"the network's actions are {spaces.actions}, which are not the game's as it was "
                f"opened, and the file does not say how they are nested; {NEEDS_OPTIONS}"
            )
        self._codec = ActionCodec(space)

    def read(self, observation: Any, legal: Any, seat: int) -> PolicyInput:
        is_taken_apart = legal is not None and not isinstance(observation, Mapping)
        if is_taken_apart and list(self.spaces.leaves) == [_BESIDE_MASK]:
            observation = {"observation": observation}
        leaves = read_leaves(observation, self.spaces.leaves)
        if legal is None and isinstance(observation, Mapping):
            legal = observation.get(MASK)
        return PolicyInput(leaves, self.flags(legal))

    def action(self, row: NDArray[np.float32]) -> Any:
        return self._codec.nested(row)

    def flags(self, legal: Any) -> NDArray[np.bool_]:
        """From a mask in any form that the game may give it in."""
        if legal is None and self._mask_source:
            raise BadInput(f"this game masks its actions, so give `legal`: {self._mask_source}")
        if hasattr(legal, "__array__") or (isinstance(legal, list) and not legal):
            legal = np.asarray(legal)
        try:
            flags = self._codec.legal(None, {MASK: legal})
        except BadInput as error:
            raise BadInput(f"`legal` is a mask, with a flag for each option: {error}") from None
        except (TypeError, ValueError):
            raise BadInput(f"`legal` should be a mask, but is {legal!r:.60}") from None
        return np.full(sum(self.spaces.actions.choices), flags)


@runtime_checkable
class Wrapped(Protocol):
    """A driver that plays beneath a wrapper, which the game's users do not."""

    def wrap(self, translator: Translator) -> Translator:
        """One that takes the wrapper's observations, and gives its actions."""
