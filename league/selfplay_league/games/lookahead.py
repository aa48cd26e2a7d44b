"""What a search needs of an arena: its matches' states, copied and stepped in batches."""

from collections.abc import Collection
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.turns import Observation

# In place of a seat, among `Positions.movers`.
CHANCE = -1
OVER = -2

# One reason why a game cannot be searched.
HIDES_INFORMATION = "it hides information from its seats, which a search of its states would see"


class PayoffRange(NamedTuple):
    """What a game says of the returns of a whole match."""

    lowest: float  # of one seat; either may be infinite
    highest: float
    total: float | None = None  # of all seats, if that is the same in every match
    shared: bool = False  # whether all seats get the same


class Positions(NamedTuple):
    """Some states. Those where a seat decides are shown as the arena would show them to it."""

    movers: NDArray[np.intp]  # [states]; a seat, `CHANCE` or `OVER`
    returns: NDArray[np.float64]  # [states, seats]; the sum of the match's rewards so far
    observation: Observation  # [states where a seat decides, ...]; without the seat leaf
    legal: NDArray[np.bool_]  # [states where a seat decides, actions]
    chances: NDArray[np.float64]  # [states where chance moves, outcomes]; each row sums to 1


class Lookahead(Protocol):
    """A store of states, which are numbered from 0 in the order that they were made.

    It never changes the arena's own matches, and never uses their chance: a search that did would
    know the dice to come. A game whose chance is hidden inside its steps can follow each action
    with a `CHANCE` state, whose outcomes are some equally likely seeds for that step.
    """

    payoffs: PayoffRange

    def start(self, copies: NDArray[np.intp]) -> Positions:
        """Forget all states, and take those of these copies, in each of which a seat acts."""

    def extend(self, parents: NDArray[np.intp], moves: NDArray[np.intp]) -> Positions:
        """Add the state that each move leads to: an action, or a column of `chances`.

        The parents stay as they are. Batches are of any size, and a state must not depend on its
        batch.
        """


@runtime_checkable
class Searchable(Protocol):
    """The arena of an adapter that has no `why_unsearchable`."""

    def lookahead(self, leaves: Collection[str]) -> Lookahead:
        """One that shows these leaves, which are among those that the arena was asked for."""
