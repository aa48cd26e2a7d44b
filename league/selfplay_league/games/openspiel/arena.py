"""A batch of OpenSpiel states behind the Arena protocol."""

from collections.abc import Collection, Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
import pyspiel
from numpy.typing import NDArray

from selfplay_league.core.spec import SEAT, GameSpec
from selfplay_league.games.arena import RoleActions, RoleStep, Step
from selfplay_league.games.lookahead import Lookahead
from selfplay_league.games.openspiel import camera
from selfplay_league.games.openspiel.leaves import TensorReader
from selfplay_league.games.openspiel.lookahead import OpenSpielLookahead
from selfplay_league.games.openspiel.seeding import GameForSeed
from selfplay_league.games.openspiel.states import (
    ALL_PLAYERS,
    CHANCE_PLAYER,
    TERMINAL_PLAYER,
    legal_masks,
)
from selfplay_league.games.pictures import Picture

_WORD = 2**64 - 1


class OpenSpielArena:
    """All seats have the same spaces, so one set of arrays holds them, whatever their roles."""

    def __init__(
        self,
        game: Any,
        spec: GameSpec,
        copies: int,
        leaves: Collection[str],
        readers: Mapping[str, TensorReader],
        game_for_seed: GameForSeed | None,
    ) -> None:
        """With `game_for_seed`, each match has a game of its own."""
        self.spec = spec
        self.copies = copies
        self._game = game
        self._game_for_seed = game_for_seed
        self.states: list[Any] = [None] * copies
        kind = game.get_type()
        self._has_chance = kind.chance_mode != pyspiel.GameType.ChanceMode.DETERMINISTIC
        self._pays_early = kind.reward_model == pyspiel.GameType.RewardModel.REWARDS
        self._in_turns = kind.dynamics == pyspiel.GameType.Dynamics.SEQUENTIAL
        self._caption: str | None = None  # the first copy's last moves, once it is watched
        # A generator's whole state, since seeding `random` takes longer than a hand of poker.
        self._rng_states = [0] * copies
        self._actions = np.zeros((copies, spec.seats), np.int64)
        everyone = spec.roles[0].model_copy(update={"seats": range(spec.seats)})
        self._seats = RoleStep.empty(everyone, copies, leaves)
        self._step = Step({}, np.zeros(copies, np.bool_), np.zeros((copies, spec.seats)))
        self._readers = {leaf: reader for leaf, reader in readers.items() if leaf in leaves}

    def reset(self, copies: Sequence[int], seeds: Sequence[int]) -> Step:
        for copy, seed in zip(copies, seeds, strict=True):
            game = self._game_for_seed(seed) if self._game_for_seed else self._game
            self.states[copy] = game.new_initial_state()
            self._rng_states[copy] = seed
        self._step.returns[copies] = 0
        self._advance(list(copies))
        return self._by_role()

    def step(self, actions: RoleActions) -> Step:
        seats = self._seats
        step = self._step
        for role in self.spec.roles:
            self._actions[:, role.seats] = actions[role.name][:, :, 0]
        if self._caption is not None:
            movers = np.flatnonzero(seats.acting[0]).tolist()
            moves = {seat: self._actions.item(0, seat) for seat in movers}
            self._caption = camera.name_moves(self.states[0], moves, self.spec.seat_names)
        running = self._apply_in_turn() if self._in_turns else self._apply_together()
        seats.acting[:] = False
        seats.truncated[:] = False
        step.over[:] = False
        before = step.returns.copy()
        self._advance(running)
        # Differences of returns, unlike `rewards()`, keep what was paid between chance moves.
        seats.reward[:] = step.returns - before
        seats.terminated[:] = step.over[:, None]
        return self._by_role()

    def stop(self, copies: NDArray[np.intp]) -> None:
        self._seats.acting[copies] = False
        self._step.stop(copies)

    def close(self) -> None:
        self.states.clear()

    def lookahead(self, leaves: Collection[str]) -> Lookahead:
        return OpenSpielLookahead(self._game, self.states, self._readers_of(leaves))

    def picture(self) -> Picture:
        self._caption = self._caption or ""
        return camera.picture_of(self.states[0], self._caption)

    def _readers_of(self, leaves: Collection[str]) -> dict[str, TensorReader]:
        return {leaf: reader for leaf, reader in self._readers.items() if leaf in leaves}

    def _apply_in_turn(self) -> list[int]:
        copies, movers = np.nonzero(self._seats.acting)
        running: list[int] = copies.tolist()
        for copy, action in zip(running, self._actions[copies, movers].tolist(), strict=True):
            self.states[copy].apply_action(action)
        return running

    def _apply_together(self) -> list[int]:
        acting = self._seats.acting
        running: list[int] = np.flatnonzero(acting.any(axis=1)).tolist()
        joint = np.where(acting, self._actions, pyspiel.INVALID_ACTION).tolist()
        for copy in running:
            state = self.states[copy]
            mover = state.current_player()
            if mover == ALL_PLAYERS:
                state.apply_actions(joint[copy])
            else:
                state.apply_action(joint[copy][mover])
        return running

    def _advance(self, copies: list[int]) -> None:
        """Play chance moves until a seat must act or the match is over, and show that."""
        states = self.states
        step = self._step
        rows = np.array(copies, np.intp)
        if self._has_chance:
            movers = np.array([self._past_chance(copy) for copy in copies], np.intp)
        else:
            movers = np.array([states[copy].current_player() for copy in copies], np.intp)
        over = movers == TERMINAL_PLAYER
        step.over[rows[over]] = True
        paid = rows if self._pays_early else rows[over]
        if len(paid):
            step.returns[paid] = [states[copy].returns() for copy in paid.tolist()]
        asked = (movers[:, None] == np.arange(self.spec.seats)) | (movers[:, None] == ALL_PLAYERS)
        places, seats = np.nonzero(asked)
        self._show(rows[places], seats)

    def _show(self, copies: NDArray[np.intp], seats: NDArray[np.intp]) -> None:
        """These seats act, unless they have no legal action."""
        states = [self.states[copy] for copy in copies.tolist()]
        shown = self._seats
        numbers = seats.tolist()
        legal = [state.legal_actions(seat) for state, seat in zip(states, numbers, strict=True)]
        masks = legal_masks(legal, shown.legal.shape[2])
        if not all(legal):
            able = [bool(actions) for actions in legal]
            copies = copies[able]
            seats = seats[able]
            masks = masks[able]
            states = list(compress(states, able))
            numbers = seats.tolist()
        shown.acting[copies, seats] = True
        shown.legal[copies, seats] = masks
        for leaf, reader in self._readers.items():
            shown.observation[leaf][copies, seats] = reader.read(states, numbers)

    def _past_chance(self, copy: int) -> int:
        """Who moves, once chance has."""
        state = self.states[copy]
        while (mover := state.current_player()) == CHANCE_PLAYER:
            state.apply_action(self._sample_outcome(copy, state.chance_outcomes()))
        return TERMINAL_PLAYER if state.is_terminal() else int(mover)

    def _sample_outcome(self, copy: int, outcomes: list[tuple[int, float]]) -> int:
        """By SplitMix64, with another increment than the seats' noise has."""
        bits = (self._rng_states[copy] + 0xD1B54A32D192ED03) & _WORD
        self._rng_states[copy] = bits
        bits = ((bits ^ bits >> 30) * 0xBF58476D1CE4E5B9) & _WORD
        bits = ((bits ^ bits >> 27) * 0x94D049BB133111EB) & _WORD
        left = (bits ^ bits >> 31) / _WORD
        for action, chance in outcomes:
            left -= chance
            if left < 0:
                return action
        return max(outcomes, key=lambda each: each[1])[0]  # the chances summed to just under 1

    def _by_role(self) -> Step:
        for role in self.spec.roles:
            if len(role.seats) == self.spec.seats:
                self._step.roles[role.name] = self._seats
            else:
                own = self._seats.part(np.s_[:, list(role.seats)])
                own.observation[SEAT] = np.indices(own.acting.shape)[1]
                self._step.roles[role.name] = own
        return self._step
