"""Matches, and the ratings that follow from them."""

from typing import Any

from sqlalchemy import JSON, ForeignKey, Index, Text, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from selfplay_api.store.columns import RecordColumn, now
from selfplay_api.store.tables.base import IDS_USED_ONCE, Base
from selfplay_api.store.tables.leagues import LeagueRow, SnapshotRow
from selfplay_league.core.leaderboard import Analysis, Caveat, Disagreement
from selfplay_league.core.spec import Mode
from selfplay_league.play.forfeits import Forfeit
from selfplay_league.wire.leagues import Purpose


class ImportRow(Base):
    """One that is staged is still being written, or was abandoned. A league has one at most."""

    __tablename__ = "imports"
    __table_args__ = (
        UniqueConstraint("league_id", "key"),
        Index(None, "league_id", "staged_after"),
        IDS_USED_ONCE,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"))
    key: Mapped[str]  # the same for the same results, however they were saved
    matches: Mapped[int]
    players: Mapped[int]
    # Only while it is staged: the round after which the league's are hidden, and its lease's end.
    staged_after: Mapped[int | None]
    staged_until: Mapped[float | None]
    created_at: Mapped[float] = mapped_column(default=now())


class RoundRow(Base):
    __tablename__ = "rounds"
    __table_args__ = IDS_USED_ONCE

    id: Mapped[int] = mapped_column(primary_key=True)
    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"), index=True)
    job_id: Mapped[int | None]
    import_id: Mapped[int | None] = mapped_column(ForeignKey("imports.id"), index=True)
    role: Mapped[str]
    purpose: Mapped[Purpose] = mapped_column(Text)
    mode: Mapped[Mode] = mapped_column(Text)
    curriculum: Mapped[int] = mapped_column(default=0)
    game_version: Mapped[str | None]
    device: Mapped[str | None]
    created_at: Mapped[float] = mapped_column(default=now())

    league: Mapped[LeagueRow] = relationship()


class MatchRow(Base):
    """Append-only."""

    __tablename__ = "matches"
    __table_args__ = IDS_USED_ONCE

    id: Mapped[int] = mapped_column(primary_key=True)
    round_id: Mapped[int] = mapped_column(ForeignKey("rounds.id"), index=True)
    seed: Mapped[int | None]
    lineup: Mapped[list[int]] = mapped_column(JSON)
    rated: Mapped[list[int]] = mapped_column(JSON)
    scores: Mapped[list[float]] = mapped_column(JSON)
    metrics: Mapped[list[dict[str, float]]] = mapped_column(JSON, default=[])
    steps: Mapped[int] = mapped_column(default=0)
    forfeits: Mapped[list[Forfeit] | None] = mapped_column(RecordColumn(list[Forfeit]))
    # Only in an imported match: each place's seat and team, or an empty list if none is named.
    labels: Mapped[list[Any] | None] = mapped_column(JSON(none_as_null=True))
    # Only in an imported match: its date and its label, as its file had them.
    date: Mapped[str | None]
    label: Mapped[str | None]

    round: Mapped[RoundRow] = relationship()


class RatingRow(Base):
    """Derived from the matches: the first four with each round, and the others by each refit."""

    __tablename__ = "ratings"

    snapshot_id: Mapped[int] = mapped_column(ForeignKey("snapshots.id"), primary_key=True)
    mu: Mapped[float]
    sigma: Mapped[float]
    matches: Mapped[int] = mapped_column(default=0)
    score_sum: Mapped[float] = mapped_column(default=0.0)
    elo: Mapped[float] = mapped_column(default=0.0)
    elo_low: Mapped[float] = mapped_column(default=-784.0)
    elo_high: Mapped[float] = mapped_column(default=784.0)
    error: Mapped[float] = mapped_column(default=400.0)
    caveat: Mapped[Caveat | None] = mapped_column(Text, default="unplayed")
    rank_low: Mapped[int | None]
    rank_high: Mapped[int | None]
    p_best: Mapped[float] = mapped_column(default=0.0)
    # These are null if the last fit measured `wins`.
    margin: Mapped[float | None]
    margin_low: Mapped[float | None]
    margin_high: Mapped[float | None]
    normalised_elo: Mapped[float | None]
    # These are null unless it measured `tasks`.
    weighted_score: Mapped[float | None]
    weighted_score_low: Mapped[float | None]
    weighted_score_high: Mapped[float | None]

    snapshot: Mapped[SnapshotRow] = relationship()


class FitRow(Base):
    """A role's changes are counted, and its fit and analysis say which of those they include."""

    __tablename__ = "fits"

    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"), primary_key=True)
    role: Mapped[str] = mapped_column(primary_key=True)
    changes: Mapped[int]
    fitted: Mapped[int] = mapped_column(default=0)
    analysed: Mapped[int] = mapped_column(default=0)
    seconds: Mapped[float] = mapped_column(default=0.0)  # that the last fit took
    behind_since: Mapped[float | None]  # no change from before this time is missing from the fit
    # Until an attempt gets further: the changes that the last failed one was for, and its cause.
    failed: Mapped[int | None]
    failure: Mapped[str | None]
    disagreement: Mapped[Disagreement | None] = mapped_column(RecordColumn(Disagreement))
    analysis: Mapped[Analysis | None] = mapped_column(RecordColumn(Analysis), deferred=True)
