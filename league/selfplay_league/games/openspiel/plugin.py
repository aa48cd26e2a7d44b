"""A plugin's own `pyspiel.Game`. It may be Python, so what it gives and raises is checked."""

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.errors import BadInput
from selfplay_league.core.faults import blamed
from selfplay_league.core.settings import PlaySettings
from selfplay_league.core.spec import GameSpec
from selfplay_league.games.adapter import Wants
from selfplay_league.games.arena import Arena, RoleActions, Step
from selfplay_league.games.checks import check_finite
from selfplay_league.games.lookahead import Lookahead, Positions
from selfplay_league.games.openspiel.adapter import OpenSpielAdapter, check_kind
from selfplay_league.games.openspiel.arena import OpenSpielArena
from selfplay_league.games.openspiel.lookahead import OpenSpielLookahead
from selfplay_league.games.openspiel.states import TERMINAL_PLAYER, no_legal_action
from selfplay_league.games.pictures import Picture


class PluginAdapter(OpenSpielAdapter):
    def __init__(
        self, game: Any, make: Callable[[], Any], version: str, play: PlaySettings
    ) -> None:
        check_kind("it", game.get_type())
        super().__init__(game, is_native=False)
        self.version = version
        self._make = make
        self._seconds = play.step_seconds

    def arena(self, spec: GameSpec, copies: int, wants: Wants) -> Arena:
        # A Python game may keep state, so no two arenas share one.
        with blamed("making the game", self._seconds):
            game = self._make()
        game_for_seed = self._game_for_seed
        if wants.fresh and game_for_seed is None:
            game_for_seed = self._new_game
        return _CheckedArena(
            game, spec, copies, wants.leaves, self._readers, game_for_seed, seconds=self._seconds
        )

    def _new_game(self, seed: int) -> Any:
        return self._make()


class _CheckedArena(OpenSpielArena):
    def __init__(self, *arguments: Any, seconds: float) -> None:
        super().__init__(*arguments)
        self._seconds = seconds
        # No shortcut may rest on what the game says of itself. It may have chance nodes that its
        # type denies, and leave a seat as `current_player()` at the end.
        self._has_chance = True

    def reset(self, copies: Sequence[int], seeds: Sequence[int]) -> Step:
        with self._blamed("at reset"):
            step = super().reset(copies, seeds)
            if any(self.states[copy].is_terminal() for copy in copies):
                raise BadInput("no seat acts, so the match is over before it begins")
            self._check(np.array(copies))
        return step

    def step(self, actions: RoleActions) -> Step:
        running = np.flatnonzero(self._seats.acting.any(axis=1))
        with self._blamed("in a step"):
            step = super().step(actions)
            self._check(running[~step.over[running]])
            check_finite(step.returns, "`returns()`")
        return step

    def picture(self) -> Picture:
        with self._blamed("as it was drawn"):
            return super().picture()

    def lookahead(self, leaves: Collection[str]) -> Lookahead:
        readers = self._readers_of(leaves)
        return _CheckedLookahead(self._game, self.states, readers, seconds=self._seconds)

    def game_object(self) -> object:
        return self.states[0].get_game()

    def _check(self, running: NDArray[np.intp]) -> None:
        acting = self._seats.acting
        stuck = running[~acting[running].any(axis=1)]
        if len(stuck):
            raise no_legal_action(self.states[stuck[0]])
        for leaf, array in self._seats.observation.items():
            check_finite(array[acting], f"its {leaf} tensor")

    def _blamed(self, when: str) -> AbstractContextManager[None]:
        return blamed(f"the game, {when}", self._seconds)


class _CheckedLookahead(OpenSpielLookahead):
    def __init__(self, *arguments: Any, seconds: float) -> None:
        super().__init__(*arguments)
        self._seconds = seconds

    def extend(self, parents: NDArray[np.intp], moves: NDArray[np.intp]) -> Positions:
        with blamed("the game, as a search copied and stepped its states", self._seconds):
            positions = super().extend(parents, moves)
            check_finite(positions.returns, "`returns()`")
            for leaf, array in positions.observation.items():
                check_finite(array, f"its {leaf} tensor")
        return positions

    def _players(self, states: list[Any]) -> list[int]:
        return [
            TERMINAL_PLAYER if state.is_terminal() else state.current_player() for state in states
        ]
