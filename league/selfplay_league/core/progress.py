"""How long to train, and how far a job has got. Free of torch, so the API can read it."""

from typing import Annotated, NamedTuple

from pydantic import Field

from selfplay_league.core.records import Count, Form, Id, Natural, Record

_DECAY = 0.99
_MOST_MATCHES = 100  # 1 / (1 - _DECAY), which the decayed count tends to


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
    seconds: Annotated[float, Field(gt=0, le=1e9)] | None = None
    """Spent playing and learning."""
    target_return: float | None = None
    """The `mean_return` to reach."""

    def spent(self, steps: int, matches: int, seconds: float = 0) -> float:
        """The share of it that is used, by the limit that is nearest."""
        limits = ((steps, self.steps), (matches, self.matches), (seconds, self.seconds))
        return min(1.0, max((done / limit for done, limit in limits if limit), default=0.0))


class RecentResults(NamedTuple):
    """A learner's against one snapshot. Each match counts 0.99 times as much as the next."""

    points: float = 0
    matches: float = 0

    def plus(self, result: float) -> "RecentResults":
        return RecentResults(_DECAY * self.points + result, _DECAY * self.matches + 1)

    def after(self, points: float, matches: float) -> "RecentResults":
        """Joined to earlier ones, of which n matches leave 0.99^n = 1 - `self.matches` / 100."""
        kept = max(0, 1 - self.matches / _MOST_MATCHES)
        return RecentResults(kept * points + self.points, kept * matches + self.matches)


class SeatUsage(Record):
    """How much one snapshot played in frozen seats."""

    snapshot: Id
    seats: Natural
    """Seats that it filled in finished matches."""
    steps: Natural
    """Decisions that it made."""
    results: RecentResults = RecentResults()


class Measurement(Record):
    """Means over a span of training."""

    steps: Natural
    """Where the span ended."""
    values: dict[str, float]
