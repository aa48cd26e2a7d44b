"""What training has measured."""

from sqlalchemy import JSON, ForeignKey, Text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from selfplay_api.store.columns import RecordColumn, now
from selfplay_api.store.tables.base import IDS_USED_ONCE, Base
from selfplay_api.store.tables.leagues import PlayerRow, SnapshotRow
from selfplay_league.core.population import Values
from selfplay_league.core.spec import Mode
from selfplay_league.core.task_results import TaskReport
from selfplay_league.wire.population import ContestResult, EventKind


class MetricRow(Base):
    __tablename__ = "metrics"
    __table_args__ = IDS_USED_ONCE

    id: Mapped[int] = mapped_column(primary_key=True)
    job_id: Mapped[int] = mapped_column(index=True)
    player_id: Mapped[int] = mapped_column(ForeignKey("players.id"), index=True)
    steps: Mapped[int]
    values: Mapped[dict[str, float]] = mapped_column("means", JSON)
    snapshot_id: Mapped[int | None] = mapped_column(ForeignKey("snapshots.id"), index=True)
    created_at: Mapped[float] = mapped_column(default=now())

    player: Mapped[PlayerRow] = relationship()


class TaskReportRow(Base):
    """One part of one job, for one learner or snapshot."""

    __tablename__ = "task_reports"
    __table_args__ = IDS_USED_ONCE

    id: Mapped[int] = mapped_column(primary_key=True)
    job_id: Mapped[int]
    player_id: Mapped[int] = mapped_column(ForeignKey("players.id"), index=True)
    snapshot_id: Mapped[int | None] = mapped_column(ForeignKey("snapshots.id"), index=True)
    mode: Mapped[Mode] = mapped_column(Text)
    curriculum: Mapped[int]
    steps: Mapped[int | None]
    report: Mapped[TaskReport] = mapped_column(RecordColumn(TaskReport))
    created_at: Mapped[float] = mapped_column(default=now())

    player: Mapped[PlayerRow] = relationship()
    snapshot: Mapped[SnapshotRow | None] = relationship()


class EncounterRow(Base):
    """A player's recent training results against one snapshot."""

    __tablename__ = "encounters"

    player_id: Mapped[int] = mapped_column(ForeignKey("players.id"), primary_key=True)
    snapshot_id: Mapped[int] = mapped_column(
        ForeignKey("snapshots.id"), primary_key=True, index=True
    )
    points: Mapped[float]
    matches: Mapped[float]
    quality: Mapped[float]


class MarginRow(Base):
    """One cell of PSRO's payoff table. The first is the newer."""

    __tablename__ = "margins"

    first_id: Mapped[int] = mapped_column(ForeignKey("snapshots.id"), primary_key=True)
    second_id: Mapped[int] = mapped_column(ForeignKey("snapshots.id"), primary_key=True, index=True)
    margin: Mapped[float]


class FrozenUseRow(Base):
    """How much one snapshot played in one job's frozen seats."""

    __tablename__ = "frozen_uses"

    job_id: Mapped[int] = mapped_column(primary_key=True)
    snapshot_id: Mapped[int] = mapped_column(
        ForeignKey("snapshots.id"), primary_key=True, index=True
    )
    player_id: Mapped[int] = mapped_column(ForeignKey("players.id"), index=True)  # the learner
    seats: Mapped[int]
    steps: Mapped[int]


class MemberEventRow(Base):
    """One step in the history of a population's member."""

    __tablename__ = "member_events"
    __table_args__ = IDS_USED_ONCE

    id: Mapped[int] = mapped_column(primary_key=True)
    player_id: Mapped[int] = mapped_column(ForeignKey("players.id"), index=True)
    steps: Mapped[int]
    kind: Mapped[EventKind] = mapped_column(Text)
    values: Mapped[Values] = mapped_column("tuned", JSON)
    contest: Mapped[ContestResult | None] = mapped_column(RecordColumn(ContestResult))
    created_at: Mapped[float] = mapped_column(default=now())

    player: Mapped[PlayerRow] = relationship()
