"""What a study found: each rated snapshot, each variant's curve, and each pair's comparison."""

from selfplay_league.core.leaderboard import Caveat, LeagueMeasure
from selfplay_league.core.records import Record
from selfplay_league.ratings.standings import MEAN


class RatedSnapshot(Record):
    variant: str
    run: int
    seed: int
    point: int
    league: str
    snapshot: str
    """Its name in that league."""
    steps: int
    seconds: float
    """What all the run's learners and replicas had spent playing and learning."""
    strength: float
    """Its `elo` or `margin` in the pool less the anchor's, or else its `weighted_score`."""
    matches: int
    caveat: Caveat | None


class CurvePoint(Record):
    """Means over a variant's seeds."""

    variant: str
    point: int
    steps: int
    seconds: float
    strength: float
    low: float
    high: float
    """The 95% interval of the mean strength, beside the other snapshots."""
    seeds: int


class BotStrength(Record):
    name: str
    strength: float
    low: float
    high: float
    """The 95% interval, beside the other snapshots. The anchor's says how well 0 is known."""
    matches: int


class VariantComparison(Record):
    """Of two variants. The first is the one whose mean is ahead."""

    ahead: str
    behind: str
    difference: float
    low: float
    high: float
    """The intervals of all the pairs hold together, 95% of the time."""
    p_value: float
    """Two-sided, and multiplied by the number of pairs."""
    differs: bool
    """Whether the interval leaves out 0."""
    chance: float
    """That a new run of the first would be stronger than a new run of the second."""


class RoleResult(Record):
    role: str
    measure: LeagueMeasure
    anchor: str | None
    """The bot whose strength is 0, or `mean`. Null under the measure `tasks`."""
    snapshots: list[RatedSnapshot]
    curves: list[CurvePoint]
    """Variant by variant, as the file lists them, and then by steps."""
    comparisons: list[VariantComparison]
    """Of the runs' last points."""
    bots: list[BotStrength]

    @property
    def last_points(self) -> list[CurvePoint]:
        """Each variant's, strongest first."""
        last = {point.variant: point for point in self.curves}
        return sorted(last.values(), key=lambda point: -point.strength)

    @property
    def scale(self) -> str:
        """What a strength is, in words."""
        if self.measure == "tasks":
            return "Weighted task score"
        unit = "Elo" if self.measure == "wins" else "Score margin"
        return f"{unit} above {'the mean' if self.anchor == MEAN else self.anchor}"


class StudyResult(Record):
    name: str
    game: str
    roles: list[RoleResult]
    """Each has a scale of its own."""
    notes: list[str]
    """Reasons to doubt these results."""
