"""Jobs, and what their attempts printed."""

from sqlalchemy import (
    JSON,
    CheckConstraint,
    ForeignKey,
    Index,
    Text,
    text,
)
from sqlalchemy.orm import Mapped, mapped_column, relationship

from selfplay_api.store.columns import RecordColumn, now
from selfplay_api.store.tables.base import Base, one_of
from selfplay_api.store.tables.leagues import LeagueRow, PlayerRow, SnapshotRow
from selfplay_league.core.progress import Budget, Progress
from selfplay_league.wire.jobs import (
    AnyRequest,
    AnyResult,
    JobKind,
    JobRequest,
    JobResult,
    JobState,
)
from selfplay_league.wire.work import Order


class JobRow(Base):
    """An open job with no lease is waiting for a worker, whether queued or between parts."""

    __tablename__ = "jobs"
    __table_args__ = (
        one_of("kind", JobKind),
        one_of("state", JobState),
        CheckConstraint("lease_ends_at IS NULL OR state = 'running'", name="leased_while_running"),
        Index(None, "state", "kind", "league_id"),
        Index(
            "uq_jobs_one_trainer",
            "player_id",
            unique=True,
            sqlite_where=text("kind = 'train' AND state = 'running'"),
            postgresql_where=text("kind = 'train' AND state = 'running'"),
        ),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"), index=True)
    kind: Mapped[JobKind] = mapped_column(Text)
    queue: Mapped[str]
    role: Mapped[str] = mapped_column(default="")
    player_id: Mapped[int | None] = mapped_column(ForeignKey("players.id"))
    snapshot_id: Mapped[int | None] = mapped_column(ForeignKey("snapshots.id"))
    request: Mapped[AnyRequest | None] = mapped_column(RecordColumn(JobRequest))  # if a user asked
    budget: Mapped[Budget] = mapped_column(RecordColumn(Budget), default=Budget())
    awaits_uploads: Mapped[bool] = mapped_column(default=False)  # those that came before it
    held: Mapped[list[int]] = mapped_column(JSON, default=list)  # snapshots whose files it keeps
    seed: Mapped[int]

    state: Mapped[JobState] = mapped_column(Text, default="queued")
    error: Mapped[str | None]
    result: Mapped[AnyResult | None] = mapped_column(RecordColumn(JobResult))
    saved: Mapped[Progress] = mapped_column(RecordColumn(Progress), default=Progress())
    progress: Mapped[Progress] = mapped_column(RecordColumn(Progress), default=Progress())

    attempt: Mapped[int] = mapped_column(default=0)
    reported_attempt: Mapped[int | None]  # the last whose outcome was taken
    worker: Mapped[str | None]
    order: Mapped[Order | None] = mapped_column(RecordColumn(Order), deferred=True)
    # How many of an evaluate order's matches each contender is in.
    pending: Mapped[dict[int, int] | None] = mapped_column(RecordColumn(dict[int, int]))
    lease_ends_at: Mapped[float | None]
    crashes: Mapped[int] = mapped_column(default=0)  # in a row
    lost_leases: Mapped[int] = mapped_column(default=0)  # in a row

    ready_at: Mapped[float] = mapped_column(default=now())
    announced_at: Mapped[float | None]
    created_at: Mapped[float] = mapped_column(default=now())
    finished_at: Mapped[float | None]

    league: Mapped[LeagueRow] = relationship()
    player: Mapped[PlayerRow | None] = relationship()
    snapshot: Mapped[SnapshotRow | None] = relationship()


class JobLogRow(Base):
    __tablename__ = "job_logs"

    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"), primary_key=True)
    attempt: Mapped[int] = mapped_column(primary_key=True)
    worker: Mapped[str]
    text: Mapped[str]
