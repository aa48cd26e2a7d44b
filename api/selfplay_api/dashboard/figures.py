"""A rating as the pages show it: Elo, the margin or the weighted score, by the league's measure."""

from typing import NamedTuple

from selfplay_api.dashboard.formats import short, whole
from selfplay_league.core.leaderboard import Caveat, Gap, SeatAdvantage, Standing


class RatingFigure(NamedTuple):
    label: str
    value: float
    low: float
    high: float
    caveat: Caveat | None

    def rounded(self, number: float) -> float:
        return round(number) if self.label == "Elo" else float(f"{number:.4g}")

    def written(self, number: float) -> str:
        if self.label == "Weighted score":
            return f"{number:.2f}"
        return whole(number) if self.label == "Elo" else short(number)

    @property
    def text(self) -> str:
        return self.written(self.value)

    @property
    def with_unit(self) -> str:
        return f"{self.text} Elo" if self.label == "Elo" else f"{self.label.lower()} {self.text}"

    @property
    def interval(self) -> str:
        return f"{self.written(self.low)} to {self.written(self.high)}"

    @property
    def interval_and_caveat(self) -> str:
        return f"{self.interval}, {self.caveat}" if self.caveat else self.interval


def rating(row: Standing | SeatAdvantage) -> RatingFigure:
    if not isinstance(row, SeatAdvantage) and row.weighted_score is not None:
        low = row.weighted_score_low or 0
        high = row.weighted_score_high or 0
        return RatingFigure("Weighted score", row.weighted_score, low, high, caveat=None)
    caveat = row.caveat if isinstance(row, Standing) else None
    if row.margin is None or row.margin_low is None or row.margin_high is None:
        return RatingFigure("Elo", row.elo, row.elo_low, row.elo_high, caveat)
    # Results that all go one way leave Elo open, but fix a margin.
    caveat = caveat if caveat == "unconnected" else None
    return RatingFigure("Margin", row.margin, row.margin_low, row.margin_high, caveat)


def gap(found: Gap) -> RatingFigure:
    label = "Elo" if found.measure == "wins" else "Margin"
    return RatingFigure(label, found.value, found.low, found.high, caveat=None)
