"""OpenSpiel's Monte Carlo tree search as a policy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyspiel

from selfplay_league.core.turns import Choice, Turn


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
