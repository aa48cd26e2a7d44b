"""The leaderboard's rows, and the analysis behind them."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from selfplay_league.core.records import Record

Measure = Literal["wins", "score"]  # by which two sides of a match can be compared
LeagueMeasure = Literal["wins", "score", "tasks"]
Caveat = Literal["unplayed", "unconnected", "unbeaten", "winless", "one-sided"]


class Standing(Record):
    rank: int
    name: str
    player: str
    snapshot: int
    steps: int | None
    """How long its learner had trained."""
    matches: int
    forfeits: int = 0
    """Matches in which its policy failed, and so lost. Its trial counts too."""
    score: float | None
    """Its mean over its rated matches."""
    mu: float
    sigma: float
    elo: float
    elo_low: float
    elo_high: float
    """The 95% interval, beside the anchor."""
    rank_low: int | None
    rank_high: int | None
    """The 95% interval of its rank. Null once it is retired."""
    p_best: float
    caveat: Caveat | None
    """Why the results alone do not fix `elo`, if they do not."""
    margin: float | None = None
    """Its fitted score in a match, less the anchor's. Null if the measure is `wins`."""
    margin_low: float | None = None
    margin_high: float | None = None
    """The 95% interval."""
    plays: str | None = None
    """`greedy`, or a search like `search-100`. Null if it samples, or is no network."""
    weighted_score: float | None = None
    """100 times the mean over groups of the mean over tasks of progress. Null unless by `tasks`."""
    weighted_score_low: float | None = None
    weighted_score_high: float | None = None
    """The 95% interval."""


class Gap(Record):
    """One rating less another: in Elo by `wins`, and as a margin by `score`."""

    measure: Measure
    value: float
    low: float
    high: float
    """The 95% interval."""


class Disagreement(Record):
    """Wins and scores put different snapshots first."""

    by_wins: str
    by_score: str
    message: str


class FitStatus(Record):
    """Whether a leaderboard includes all that has happened."""

    state: Literal["current", "updating", "stale", "failed"] = "current"
    """`updating` becomes `stale` once a change has waited a minute for its fit."""
    behind_since: datetime | None = None
    """Changes from this time on may be missing."""
    failure: str | None = None
    """Why the last fit failed, or the analysis after it."""
    message: str | None = None
    """A warning to show beside the table, if there is cause for one."""


class Leaderboard(Record):
    """A whole table, best first."""

    items: list[Standing]
    measure: LeagueMeasure = "wins"
    disagreement: Disagreement | None = None


class PayoffTable(Record):
    """The row against the column, best first."""

    names: list[str] = Field(default=[])
    snapshots: list[int] = Field(default=[])
    win_rates: list[list[float | None]] = Field(default=[])
    """A tie is half. Null for a pair that has not met."""
    counts: list[list[float]] = Field(default=[])
    margins: list[list[float | None]] = Field(default=[])
    """The row's score less the column's, in a mean match. Empty unless the measure is `score`."""
    margin_errors: list[list[float | None]] = Field(default=[])
    """Their standard errors."""


class Cycle(Record):
    names: list[str]
    """Each beats the next, and the last beats the first."""
    win_rates: list[float]
    margins: list[float] = Field(default=[])
    """If the measure is `score`, by which each then beats the next."""

    @property
    def edges(self) -> list[str]:
        """By how much each beats the next, as text."""
        if self.margins:
            return [f"{margin:+.3g}" for margin in self.margins]
        return [f"{rate:.0%}" for rate in self.win_rates]


class SeatAdvantage(Record):
    """What a seat is worth beside the mean of all seats."""

    seat: str
    elo: float
    elo_low: float
    elo_high: float
    margin: float | None = None
    """The same in the game's score, if the measure is `score`."""
    margin_low: float | None = None
    margin_high: float | None = None


class Analysis(Record):
    """Of a role's active snapshots that have played, up to the best 2,000."""

    measure: Measure = "wins"
    """What the mixture, the cyclicity and the cycles go by."""
    matches: int = 0
    anchor: str | None = None
    """The snapshot whose `elo` is 0. Null where the mean is."""
    nash: dict[str, float] = Field(default={})
    """Each snapshot's weight in the maximum-entropy equilibrium of the log-odds, or margins."""
    nash_elo: dict[str, float] = Field(default={})
    """Its mean log-odds against that mixture, in Elo. By `wins`, 0 for those in it."""
    nash_margin: dict[str, float] = Field(default={})
    """By `score`, its mean margin against that mixture: 0 for those in it, and less for others."""
    margin_deviation: float | None = None
    """By `score`, the standard deviation that chance gives the margin of one match."""
    measured: float = 0
    """The share of pairs that have met. For the others, the Nash average rests on the ratings."""
    cyclicity: float = 0
    """From 0, where ratings explain the results, to 1, where only cycles do."""
    cycles: list[Cycle] = Field(default=[])
    seats: list[SeatAdvantage] = Field(default=[])
    payoffs: PayoffTable = PayoffTable()
    disagreement: Disagreement | None = None
