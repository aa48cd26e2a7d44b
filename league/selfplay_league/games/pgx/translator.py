"""The translator of Pgx's games, which takes a state or its observation."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pgx

from selfplay_league.core.errors import BadInput
from selfplay_league.core.spec import Spaces
from selfplay_league.games.environments.translator import SpaceTranslator
from selfplay_league.games.lookahead import Lookahead
from selfplay_league.games.pgx.catalogue import GAMES
from selfplay_league.games.pgx.lookahead import PgxLookahead
from selfplay_league.games.pgx.rules import PgxRules
from selfplay_league.games.pgx.store import StateStore
from selfplay_league.games.translator import NEEDS_OPTIONS, PolicyInput


@dataclass(frozen=True)
class _SearchRoot:
    rules: PgxRules
    name: str
    state: Any
    seat: int

    def lookahead(self, leaves: Collection[str]) -> Lookahead:
        if not self.rules.can_adopt(self.state):
            raise BadInput(f"the state is not one of pgx:{self.name} as opened; {NEEDS_OPTIONS}")
        store = StateStore(self.rules, 1)
        store.adopt(self.state, self.seat)
        return PgxLookahead(self.rules, GAMES[self.name], store, np.zeros((1, self.rules.seats)))


class PgxTranslator(SpaceTranslator):
    def __init__(self, spaces: Spaces, rules: PgxRules, name: str | None) -> None:
        """`name` is the game's in the catalogue, or None for a plugin's."""
        super().__init__(spaces, mask_source="`state.legal_action_mask`, or give the state")
        self._rules = rules
        self._name = name

    def read(self, observation: Any, legal: Any, seat: int) -> PolicyInput:
        if not isinstance(observation, pgx.State):
            return super().read(observation, legal, seat)
        state = observation
        if np.ndim(state.terminated):
            raise BadInput("the state is a batch; give one match's state at a time")
        if state.terminated or state.truncated:
            raise BadInput("the match is over, so no seat acts")
        mask = state.legal_action_mask if legal is None else legal
        decision = super().read(state.observation, mask, seat)
        # A search goes by the state's own mask, and could choose what a narrower one forbids.
        if self._name is None or not np.array_equal(decision.legal, state.legal_action_mask):
            return decision
        return decision._replace(states=_SearchRoot(self._rules, self._name, state, seat))
