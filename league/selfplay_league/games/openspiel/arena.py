"""A batch of OpenSpiel states behind the Arena protocol."""

import random
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pyspiel
from numpy.typing import NDArray

from selfplay_league.games.arena import RoleStep, Step
from selfplay_league.games.openspiel.leaves import SEAT, Reader
from selfplay_league.games.openspiel.mcts import MctsBot
from selfplay_league.games.spec import GameSpec

_CHANCE = int(pyspiel.PlayerId.CHANCE)
_TERMINAL = int(pyspiel.PlayerId.TERMINAL)


class OpenSpielArena:
    def __init__(
        self,
        game: Any,
        spec: GameSpec,
        copies: int,
        leaves: Collection[str],
        readers: Mapping[str, Reader],
    ) -> None:
        self.spec, self.copies, self._game = spec, copies, game
        kind, role = game.get_type(), spec.role()
        self._has_chance = kind.chance_mode != pyspiel.GameType.ChanceMode.DETERMINISTIC
        self._pays_early = kind.reward_model == pyspiel.GameType.RewardModel.REWARDS
        self._states: list[Any] = [None] * copies
        self._dice: dict[int, random.Random] = {}
        self._seats = seats = RoleStep.empty(role, copies, leaves)
        self._step = Step(
            {role.name: seats}, np.zeros(copies, np.bool_), np.zeros((copies, spec.seats))
        )
        self._readers = [
            (readers[leaf].fill, readers[leaf].tensor, seats.observation[leaf])
            for leaf in leaves
            if leaf != SEAT
        ]
        if SEAT in leaves:
            seats.observation[SEAT][:] = np.eye(spec.seats)

    def reset(self, copies: Sequence[int], seeds: Sequence[int]) -> Step:
        for copy, seed in zip(copies, seeds, strict=True):
            self._states[copy] = self._game.new_initial_state()
            if self._has_chance:
                self._dice[copy] = random.Random(seed)
        self._step.scores[copies] = 0
        self._advance(copies)
        return self._step

    def step(self, actions: NDArray[np.int64]) -> Step:
        seats, step = self._seats, self._step
        copies, movers = np.nonzero(seats.acting)
        running = copies.tolist()
        for copy, action in zip(running, actions[copies, movers].tolist(), strict=True):
            self._states[copy].apply_action(action)
        seats.acting[:] = False
        step.over[:] = False
        before = step.scores.copy()
        self._advance(running)
        # Differences of returns, unlike `rewards()`, keep what was paid between chance moves.
        seats.reward[:] = step.scores - before
        seats.terminated[:] = step.over[:, None]
        return step

    def bot(self, name: str) -> MctsBot:
        return MctsBot(self._game, self._states, simulations=int(name.removeprefix("mcts-")))

    def _advance(self, copies: Sequence[int]) -> None:
        """Play chance moves until a seat must act or the match is over, and show that."""
        seats, step = self._seats, self._step
        running: list[int] = []
        movers: list[int] = []
        counts: list[int] = []
        legal: list[int] = []
        for copy in copies:
            state = self._states[copy]
            while (mover := state.current_player()) == _CHANCE:
                outcomes, chances = zip(*state.chance_outcomes(), strict=True)
                state.apply_action(self._dice[copy].choices(outcomes, chances)[0])
            if mover == _TERMINAL or (self._has_chance and state.is_terminal()):
                step.over[copy] = True
                step.scores[copy] = state.returns()
                continue
            if self._pays_early:
                step.scores[copy] = state.returns()
            for fill, tensor, leaf in self._readers:
                fill(state, mover)
                leaf[copy, mover] = tensor
            actions = state.legal_actions()
            running.append(copy)
            movers.append(mover)
            counts.append(len(actions))
            legal += actions
        if running:
            rows, columns = np.array(running), np.array(movers)
            seats.acting[rows, columns] = True
            seats.legal[rows, columns] = False
            seats.legal[rows.repeat(counts), columns.repeat(counts), legal] = True
