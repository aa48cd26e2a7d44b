"""OpenSpiel's Monte Carlo tree search as a policy."""

import math
import random
import re
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np
import pyspiel

from selfplay_league.core.turns import Choice, Turn

NAME = re.compile(r"mcts-([2-9]|[1-9]\d{1,4}|100000)", re.ASCII)

_STRENGTHS = (100, 50, 25, 10, 5)
_MOST_COST = 100 * 32**2  # a random match of connect four has 21 decisions
_SAMPLED_MATCHES = 16


def default_bots(game: Any) -> tuple[str, ...]:
    """The strongest search that is affordable, if any is.

    Each simulation of each move plays the match out, so a match costs simulations * length^2.
    The length is counted and not timed, so that a game has the same bot on every machine.
    """
    longest = math.sqrt(_MOST_COST / _STRENGTHS[-1])
    rng = random.Random(0)
    length = fmean(_random_length(game, rng, 2 * longest) for _ in range(_SAMPLED_MATCHES))
    for simulations in _STRENGTHS:
        if simulations * length**2 <= _MOST_COST:
            return (f"mcts-{simulations}",)
    return ()


def _random_length(game: Any, rng: random.Random, most: float) -> int:
    state = game.new_initial_state()
    decisions = 0
    while not state.is_terminal() and decisions < most:
        if state.is_chance_node():
            outcomes, chances = zip(*state.chance_outcomes(), strict=True)
            state.apply_action(rng.choices(outcomes, chances)[0])
        else:
            state.apply_action(rng.choice(state.legal_actions()))
            decisions += 1
    return decisions


class MctsBot:
    """One random rollout per simulation, with the settings of OpenSpiel's own example."""

    memory_size = 0

    def __init__(self, game: Any, states: Sequence[Any], simulations: int) -> None:
        self._game = game
        self._states = states
        self._simulations = simulations

    def act(self, turn: Turn) -> Choice:
        seeds = (turn.noise[:, 0] * 2**31).astype(np.int64)
        moves = zip(turn.copies.tolist(), seeds.tolist(), strict=True)
        return Choice(np.array([[self._search(self._states[copy], seed)] for copy, seed in moves]))

    def _search(self, state: Any, seed: int) -> int:
        # A fresh searcher for each move keeps a match independent of the others in its batch.
        searcher = pyspiel.MCTSBot(
            self._game,
            pyspiel.RandomRolloutEvaluator(1, seed),
            uct_c=2.0,
            max_simulations=self._simulations,
            max_memory_mb=1000,
            solve=True,
            seed=seed,
            verbose=False,
        )
        return int(searcher.step(state))
