"""How long to train, and how far a job has got. Free of torch, so the API can read it."""

from selfplay_league.records import Form, Id, Natural, Record
from selfplay_league.settings import Count


class Progress(Record):
    fraction: float = 0.0
    """How much of the job is done, from 0 to 1."""
    steps: Natural = 0
    matches: Natural = 0
    seconds: float = 0.0
    """Time spent playing and learning, without the waits between parts."""
    mean_return: float | None = None
    """The learner's, over its last 100 matches, leaving out those against itself."""


class Budget(Form):
    """Training stops at whichever of these comes first."""

    steps: Count | None = None
    """Decisions by any seat."""
    matches: Count | None = None
    target_return: float | None = None
    """The `mean_return` to reach."""

    def spent(self, steps: int, matches: int) -> float:
        limits = ((steps, self.steps), (matches, self.matches))
        return min(1.0, max((done / limit for done, limit in limits if limit), default=0.0))


class SeatUsage(Record):
    """How much one snapshot played in frozen seats."""

    snapshot: Id
    seats: Natural
    """Seats that it filled in finished matches."""
    steps: Natural
    """Decisions that it made."""


class Measurement(Record):
    """Means over a stretch of training."""

    steps: Natural
    """Where the stretch ended."""
    values: dict[str, float]
