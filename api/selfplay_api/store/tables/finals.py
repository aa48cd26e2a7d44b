"""Deadlines and finals. A final's matches are in no other table, so no other query shows them."""

from sqlalchemy import JSON, ForeignKey, Text, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from selfplay_api.store.columns import RecordColumn, now
from selfplay_api.store.tables.base import IDS_USED_ONCE, Base
from selfplay_api.store.tables.leagues import LeagueRow
from selfplay_league.core.finals import Finalist, FinalRound, FinalRules, FinalTable
from selfplay_league.core.settings import LeagueSettings
from selfplay_league.core.spec import Options
from selfplay_league.wire.finals import VersionState


class CompetitionRow(Base):
    __tablename__ = "competitions"

    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"), primary_key=True)
    due_at: Mapped[float | None]  # the deadline, until its final has started
    disqualified: Mapped[dict[str, str]] = mapped_column(JSON, default=dict)  # why, by player
    tasks: Mapped[str | None]  # the digest of a curriculum that only the final uses


class ArrivalRow(Base):
    """An upload that came in time, and is still being stored. The final waits for it."""

    __tablename__ = "arrivals"
    __table_args__ = IDS_USED_ONCE

    id: Mapped[int] = mapped_column(primary_key=True)
    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"), index=True)
    expires_at: Mapped[float]


class FinalRow(Base):
    """One version of one role's final. Once it is no longer running, it never changes."""

    __tablename__ = "finals"
    __table_args__ = (UniqueConstraint("league_id", "role", "version"), IDS_USED_ONCE)

    id: Mapped[int] = mapped_column(primary_key=True)
    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"))
    role: Mapped[str]
    version: Mapped[int]
    reason: Mapped[str]
    state: Mapped[VersionState] = mapped_column(Text, default="running", index=True)

    # What it is played under, whatever becomes of the league.
    rules: Mapped[FinalRules] = mapped_column(RecordColumn(FinalRules))
    settings: Mapped[LeagueSettings] = mapped_column(RecordColumn(LeagueSettings))
    options: Mapped[Options] = mapped_column(JSON)
    curriculum: Mapped[str | None]  # a digest
    secret: Mapped[str]  # every seed follows from it, and it is never shown

    finalists: Mapped[list[Finalist]] = mapped_column(RecordColumn(list[Finalist]))
    planned: Mapped[int] = mapped_column(default=0)  # rounds, and so the next one's number
    played: Mapped[int] = mapped_column(default=0)  # rounds that count
    table: Mapped[FinalTable] = mapped_column(RecordColumn(FinalTable), default=FinalTable())
    # By a finalist's name, how it last failed. Only its owner and admins may read these.
    faults: Mapped[dict[str, str]] = mapped_column(JSON, default=dict)
    # By the labels that its rounds and its table have in their place.
    task_names: Mapped[dict[str, str]] = mapped_column(JSON, default=dict)
    trouble: Mapped[str | None]  # why it is held up
    resumes_at: Mapped[float] = mapped_column(default=0.0)
    started_at: Mapped[float] = mapped_column(default=now())
    finished_at: Mapped[float | None]

    league: Mapped[LeagueRow] = relationship()


class FinalRoundRow(Base):
    """Written when it is planned. Its result is written once."""

    __tablename__ = "final_rounds"

    final_id: Mapped[int] = mapped_column(ForeignKey("finals.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    first: Mapped[int]
    second: Mapped[int]
    partners: Mapped[dict[str, int]] = mapped_column(JSON)  # by role
    seed: Mapped[int]
    result: Mapped[FinalRound | None] = mapped_column(RecordColumn(FinalRound))
