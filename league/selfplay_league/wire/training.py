"""Running a league's learners, and the opponents that a player is due."""

from typing import Annotated

from pydantic import Field

from selfplay_league.core.records import Form, Id, Natural, Record
from selfplay_league.wire.jobs import TrainingBudget


class RunRequest(TrainingBudget):
    """The budget is each learner's. With no limit, it is that learner's `training.steps`."""

    seed: Natural | None = None


class DueOpponent(Record):
    snapshot: int
    name: str
    role: str
    digest: str | None
    weight: float
    """Its share of its role's frozen seats."""
    win_rate: float | None
    """The player's against it, lately."""


class Mixture(Record):
    mirror: float
    """The share of matches in which the player is to meet itself."""
    opponents: list[DueOpponent]


class Encounters(Form):
    """Results of a player's own training. They steer its opponents, and are not rated."""

    results: Annotated[
        list[tuple[Id, Annotated[float, Field(ge=0, le=1)]]], Field(max_length=50_000)
    ]
    """Oldest first: the opponent's snapshot, and 1 for a win, 0.5 for a draw or 0 for a loss."""
