"""OpenSpiel's states for a search."""

import math
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
import pyspiel
from numpy.typing import NDArray

from selfplay_league.games.lookahead import CHANCE, HIDES_INFORMATION, OVER, PayoffRange, Positions
from selfplay_league.games.openspiel.leaves import TensorReader
from selfplay_league.games.openspiel.states import (
    CHANCE_PLAYER,
    TERMINAL_PLAYER,
    legal_masks,
    no_legal_action,
)

_Type = pyspiel.GameType


def why_unsearchable(kind: Any) -> str | None:
    if kind.dynamics != _Type.Dynamics.SEQUENTIAL:
        return "its seats move at the same time"
    if kind.information != _Type.Information.PERFECT_INFORMATION:
        return HIDES_INFORMATION
    if kind.chance_mode == _Type.ChanceMode.SAMPLED_STOCHASTIC:
        return "it draws chance from a generator of its own, which a search would foresee"
    return None


class OpenSpielLookahead:
    """Calls into OpenSpiel are much of a search's time, so no state is asked what is not needed."""

    def __init__(
        self, game: Any, matches: Sequence[Any], readers: Mapping[str, TensorReader]
    ) -> None:
        """`matches` is the arena's own list of states."""
        self.payoffs = _payoffs(game)
        self._matches = matches
        self._readers = readers
        self._seats = game.num_players()
        self._actions = game.num_distinct_actions()
        self._pays_early = game.get_type().reward_model == _Type.RewardModel.REWARDS
        self._states: list[Any] = []
        self._outcomes: dict[int, list[int]] = {}  # of each chance state, by column

    def start(self, copies: NDArray[np.intp]) -> Positions:
        self._states = []
        self._outcomes = {}
        return self._add([self._matches[copy] for copy in copies.tolist()])

    def extend(self, parents: NDArray[np.intp], moves: NDArray[np.intp]) -> Positions:
        states = self._states
        outcomes = self._outcomes
        children = [
            states[parent].child(outcomes[parent][move] if parent in outcomes else move)
            for parent, move in zip(parents.tolist(), moves.tolist(), strict=True)
        ]
        return self._add(children)

    def _players(self, states: list[Any]) -> list[int]:
        return [state.current_player() for state in states]

    def _add(self, states: list[Any]) -> Positions:
        first = len(self._states)
        self._states += states
        players = np.array(self._players(states), np.intp)
        movers = players.copy()
        movers[players == CHANCE_PLAYER] = CHANCE
        movers[players == TERMINAL_PLAYER] = OVER

        returns = np.zeros((len(states), self._seats))
        paid = (movers == OVER) | self._pays_early
        if paid.any():
            returns[paid] = [state.returns() for state in compress(states, paid.tolist())]

        decides = movers >= 0
        deciding = list(compress(states, decides.tolist()))
        seats = movers[decides].tolist()
        return Positions(
            movers=movers,
            returns=returns,
            observation={leaf: each.read(deciding, seats) for leaf, each in self._readers.items()},
            legal=self._legal(deciding),
            chances=self._chances((first + np.flatnonzero(movers == CHANCE)).tolist()),
        )

    def _legal(self, states: list[Any]) -> NDArray[np.bool_]:
        actions = [state.legal_actions() for state in states]
        if not all(actions):
            raise no_legal_action(states[actions.index([])])
        return legal_masks(actions, self._actions)

    def _chances(self, numbers: list[int]) -> NDArray[np.float64]:
        listed = [self._states[number].chance_outcomes() for number in numbers]
        chances = np.zeros((len(listed), max(map(len, listed), default=0)))
        for row, outcomes in enumerate(listed):
            self._outcomes[numbers[row]] = [outcome for outcome, _ in outcomes]
            chances[row, : len(outcomes)] = [chance for _, chance in outcomes]
        return chances


def _payoffs(game: Any) -> PayoffRange:
    utility = game.get_type().utility
    totals = {_Type.Utility.ZERO_SUM: 0.0, _Type.Utility.CONSTANT_SUM: game.utility_sum()}
    lowest = game.min_utility()
    highest = game.max_utility()
    if not lowest < highest:  # it states no bounds
        lowest = -math.inf
        highest = math.inf
    return PayoffRange(lowest, highest, totals.get(utility), utility == _Type.Utility.IDENTICAL)
