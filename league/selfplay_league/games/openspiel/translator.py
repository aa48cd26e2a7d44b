"""The translator of OpenSpiel's games. A state brings its own game, with that game's options."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyspiel

from selfplay_league.core.errors import BadInput
from selfplay_league.core.spec import Spaces
from selfplay_league.games.environments.observations import read_leaves
from selfplay_league.games.environments.translator import SpaceTranslator
from selfplay_league.games.lookahead import Lookahead
from selfplay_league.games.openspiel.leaves import TensorReader, readers
from selfplay_league.games.openspiel.lookahead import OpenSpielLookahead, why_unsearchable
from selfplay_league.games.translator import Mover, PolicyInput


def mover_of(state: Any, seat: int) -> Mover | None:
    """`seat` counts only where all seats move at once."""
    if not isinstance(state, pyspiel.State):
        return None
    if state.is_terminal():
        raise BadInput("the match is over, so no seat acts")
    if state.is_chance_node():
        raise BadInput("chance moves in this state; apply one of its `chance_outcomes()` first")
    seats = state.num_players()
    if not state.is_simultaneous_node():
        return Mover(state.current_player(), seats)
    if not 0 <= seat < seats:
        raise BadInput(f"the state's seats are 0 to {seats - 1}, and none is {seat}")
    return Mover(seat, seats)


@dataclass(frozen=True)
class _SearchRoot:
    state: Any
    readers: Mapping[str, TensorReader]

    def lookahead(self, leaves: Collection[str]) -> Lookahead:
        game = self.state.get_game()
        if reason := why_unsearchable(game.get_type()):
            raise BadInput(f"a state of {game} cannot be searched, since {reason}")
        return OpenSpielLookahead(game, [self.state], self.readers)


class OpenSpielTranslator(SpaceTranslator):
    def __init__(self, spaces: Spaces) -> None:
        super().__init__(spaces, mask_source="`state.legal_actions_mask()`, or give the state")
        self._readers: dict[str, dict[str, TensorReader]] = {}  # by game, with its options

    def read(self, observation: Any, legal: Any, seat: int) -> PolicyInput:
        if isinstance(observation, pyspiel.State):
            return self._read_state(observation, legal, seat)
        return self._read_tensor(observation, legal)

    def _read_state(self, state: Any, legal: Any, seat: int) -> PolicyInput:
        own = self._readers_of(state.get_game())
        tensors = {name: reader.read([state], [seat])[0] for name, reader in own.items()}
        leaves = read_leaves(tensors, self.spaces.leaves, root="")
        mask = state.legal_actions_mask(seat)
        if legal is not None and np.ravel(legal).tolist() not in (mask, state.legal_actions(seat)):
            raise BadInput("`legal` differs from the state's own legal actions; leave it out")
        return PolicyInput(leaves, self.flags(mask), _SearchRoot(state, own))

    def _readers_of(self, game: Any) -> dict[str, TensorReader]:
        if str(game) not in self._readers:
            self._readers[str(game)] = {
                name: reader for name, reader in readers(game).items() if name in self.spaces.leaves
            }
        return self._readers[str(game)]

    def _read_tensor(self, tensor: Any, legal: Any) -> PolicyInput:
        (name, leaf), *others = self.spaces.leaves.items()
        # The egocentric view has the shape of the usual one, so a mistake would not show.
        if others or name == "egocentric":
            views = " and ".join(self.spaces.leaves)
            raise BadInput(f"the network reads the {views} view, so give it the state itself")
        if isinstance(legal, list) and legal == [0, 1] and self.spaces.actions.choices == (2,):
            raise BadInput(
                "`legal` could be a mask or a list of actions; give a numpy mask, or the state"
            )
        if isinstance(tensor, list | np.ndarray) and np.shape(tensor) == (np.prod(leaf.shape),):
            tensor = np.reshape(tensor, leaf.shape)
        return PolicyInput(read_leaves(tensor, self.spaces.leaves, root=name), self.flags(legal))
