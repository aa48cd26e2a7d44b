"""A plugin's function as a policy."""

import random
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.errors import BadInput
from selfplay_league.core.faults import blamed
from selfplay_league.core.spec import Actions
from selfplay_league.core.turns import Choice, Turn
from selfplay_league.games.game import Game


class ScriptedBot:
    """Calls the function for one seat at a time, in the game's own terms."""

    memory_size = 0

    def __init__(self, game: Game, function: Callable[..., Any]) -> None:
        self._game = game
        self._function = function

    def act(self, turn: Turn) -> Choice:
        game = self._game
        seat = 0
        rows = []

        def where() -> str:
            return f"the bot {self._function.__name__!r} in seat {game.spec.seat_names[seat]!r}"

        with blamed(where, game.play.step_seconds):
            for row, seat in enumerate(turn.seats.tolist()):
                leaves = {name: leaf[row] for name, leaf in turn.observation.items()}
                legal = turn.legal[row]
                observation = game.adapter.observation(seat, leaves, legal)
                action = self._function(
                    observation, legal, random.Random(turn.noise[row, 0].item())
                )
                rows.append(game.adapter.action(seat, action))
                if not _is_legal(rows[-1], turn.role.actions, legal):
                    raise BadInput(f"its action {action!s:.60} is not legal")
        return Choice(np.array(rows))


def _is_legal(row: NDArray[np.float32], actions: Actions, legal: NDArray[np.bool_]) -> bool:
    start = 0
    for index, options in zip(row.tolist(), actions.choices, strict=False):
        if not (index.is_integer() and 0 <= index < options and legal[start + int(index)]):
            return False
        start += options
    return bool(np.isfinite(row).all())
