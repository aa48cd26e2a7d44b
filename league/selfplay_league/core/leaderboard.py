"""The leaderboard's rows, and the analysis behind them."""

from typing import Literal

from pydantic import Field

from selfplay_league.core.records import Record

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


class PayoffTable(Record):
    """The row against the column, best first."""

    names: list[str] = Field(default=[])
    snapshots: list[int] = Field(default=[])
    win_rates: list[list[float | None]] = Field(default=[])
    """A tie is half. Null for a pair that has not met."""
    counts: list[list[float]] = Field(default=[])


class Cycle(Record):
    names: list[str]
    """Each beats the next, and the last beats the first."""
    win_rates: list[float]


class SeatAdvantage(Record):
    """What a seat is worth beside the mean of all seats."""

    seat: str
    elo: float
    elo_low: float
    elo_high: float


class Analysis(Record):
    """Of a role's active snapshots that have played, up to the best 2,000."""

    matches: int = 0
    anchor: str | None = None
    """The snapshot whose `elo` is 0. Null where the mean is."""
    nash: dict[str, float] = Field(default={})
    """Each snapshot's weight in the maximum-entropy equilibrium of the log-odds."""
    nash_elo: dict[str, float] = Field(default={})
    """Its mean log-odds against that mixture, in Elo: 0 for those in it, and less for the rest."""
    measured: float = 0
    """The share of pairs that have met. For the others, the Nash average rests on the ratings."""
    cyclicity: float = 0
    """From 0, where ratings explain the results, to 1, where only cycles do."""
    cycles: list[Cycle] = Field(default=[])
    seats: list[SeatAdvantage] = Field(default=[])
    payoffs: PayoffTable = PayoffTable()
