"""Between a game that its user steps, outside any arena, and a network that acts in it."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.turns import Observation
from selfplay_league.games.lookahead import Searchable

NEEDS_OPTIONS = "give `load_policy` the league's `options`, or its league file as `game`"


class Mover(NamedTuple):
    """Who decides in a state that says so."""

    seat: int  # a place in the lineup
    seats: int  # how many the state's game has


class PolicyInput(NamedTuple):
    """What one seat has to go by, as an arena would show it."""

    observation: Observation  # one row of each leaf that the network reads, but for the seat leaf
    legal: NDArray[np.bool_]  # [all choices' options]
    states: Searchable | None = None  # with this decision's as copy 0, if a state was given


class Translator(Protocol):
    def read(self, observation: Any, legal: Any, seat: int) -> PolicyInput:
        """From what the game gives. `legal` may be None, and `seat` is a place in the lineup."""

    def action(self, row: NDArray[np.float32]) -> Any:
        """What the game's `step` takes."""
