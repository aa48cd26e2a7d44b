"""Jobs, what their attempts printed, and what their parts ran under."""

from typing import Annotated, Any, Literal

from pydantic import Field
from sqlalchemy import JSON, CheckConstraint, ForeignKey, Index, Text, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from selfplay_api.store.columns import RecordColumn, now
from selfplay_api.store.tables.base import IDS_USED_ONCE, Base, one_of
from selfplay_api.store.tables.leagues import LeagueRow, PlayerRow, SnapshotRow
from selfplay_league.core.progress import Budget, Progress
from selfplay_league.core.records import Record
from selfplay_league.core.replicas import Rendezvous
from selfplay_league.wire.jobs import (
    AnyRequest,
    AnyResult,
    JobKind,
    JobRequest,
    JobResult,
    JobState,
    WorkKind,
)
from selfplay_league.wire.provenance import Conditions
from selfplay_league.wire.work import Crashed, HandedBack, Order, Refused

StoredKind = Literal[JobKind, "final", "play", "contest"]
# Which of a league's later jobs wait for a job's end.
Blocks = Literal["all", "awaiting uploads", "same kind and player"]

_TAKING_ITS_TURN = text("blocks = 'same kind and player' AND state = 'running'")


class Failure(Record):
    """An attempt that a worker reported as failed."""

    worker: str
    setup: str | None
    """The same for workers with the same software and kind of device."""
    outcome: Annotated[Refused | Crashed | HandedBack, Field(discriminator="kind")]
    at: float


class Replica(Record):
    worker: str
    device: str


class ReplicaGroup(Record):
    """The replicas that were invited to the part under way, by place. The first is the leader."""

    members: list[Replica]
    wanted: int
    rendezvous: Rendezvous | None
    """None if the leader is alone."""


class Lapse(Record):
    """A part that went on without some of its replicas."""

    worker: str | None
    """The one whose replicas did not come. None if a replica was lost on the way."""
    at: float


class JobRow(Base):
    """An open job with no lease is waiting for a worker, whether queued or between parts.

    Retention may delete a finished job, so what it played and measured has no foreign key to it.
    """

    __tablename__ = "jobs"
    __table_args__ = (
        one_of("state", JobState),
        CheckConstraint("lease_ends_at IS NULL OR state = 'running'", name="leased_while_running"),
        Index(None, "state", "kind", "league_id"),
        Index(None, "state", "blocks", "league_id"),
        Index(
            "uq_jobs_one_at_a_time",
            "kind",
            "player_id",
            unique=True,
            sqlite_where=_TAKING_ITS_TURN,
            postgresql_where=_TAKING_ITS_TURN,
        ),
        IDS_USED_ONCE,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"), index=True)
    kind: Mapped[StoredKind] = mapped_column(Text)
    role: Mapped[str] = mapped_column(default="")
    player_id: Mapped[int | None] = mapped_column(ForeignKey("players.id"), index=True)
    # As a user sent it. It is never changed, and the service's own jobs have none.
    request: Mapped[AnyRequest | None] = mapped_column(RecordColumn(JobRequest))
    seed: Mapped[int]
    blocks: Mapped[Blocks | None] = mapped_column(Text)
    awaits_uploads: Mapped[bool] = mapped_column(default=False)  # those that came before it
    background: Mapped[bool] = mapped_column(default=False)  # every new snapshot brings such jobs
    # What it has been found to need that the workers of release 0.1.0 lack.
    newer_needs: Mapped[list[str]] = mapped_column(JSON, default=list)

    # Only the job's kind knows what its state holds. The next two columns are derived from it.
    kind_state: Mapped[dict[str, Any]] = mapped_column(JSON)
    queue: Mapped[str]
    subject_id: Mapped[int | None] = mapped_column(ForeignKey("snapshots.id"), index=True)

    # Snapshots whose files are kept while the job is open, and files that are kept after it.
    held: Mapped[list[int]] = mapped_column(JSON, default=list)
    result_files: Mapped[list[str] | None] = mapped_column(JSON(none_as_null=True))

    state: Mapped[JobState] = mapped_column(Text, default="queued")
    error: Mapped[str | None]
    result: Mapped[AnyResult | None] = mapped_column(RecordColumn(JobResult))
    saved: Mapped[Progress] = mapped_column(RecordColumn(Progress), default=Progress())
    progress: Mapped[Progress] = mapped_column(RecordColumn(Progress), default=Progress())

    attempt: Mapped[int] = mapped_column(default=0)
    reported_attempt: Mapped[int | None]  # the last whose outcome was taken
    worker: Mapped[str | None]
    order: Mapped[Order | None] = mapped_column(RecordColumn(Order), deferred=True)
    lease_ends_at: Mapped[float | None]
    crashes: Mapped[int] = mapped_column(default=0)  # in a row
    lost_leases: Mapped[int] = mapped_column(default=0)  # in a row
    # Those since its last finished part.
    failures: Mapped[list[Failure]] = mapped_column(RecordColumn(list[Failure]), default=list)
    notes: Mapped[list[str]] = mapped_column(JSON, default=list)
    detour: Mapped[str | None]  # one worker's own queue, to which it is announced instead
    awaited_file: Mapped[str | None]  # it is not claimed while this file is damaged
    replica_group: Mapped[ReplicaGroup | None] = mapped_column(RecordColumn(ReplicaGroup))
    lapses: Mapped[list[Lapse] | None] = mapped_column(RecordColumn(list[Lapse]))

    ready_at: Mapped[float] = mapped_column(default=now())
    announced_at: Mapped[float | None]
    created_at: Mapped[float] = mapped_column(default=now())
    finished_at: Mapped[float | None]

    league: Mapped[LeagueRow] = relationship()
    player: Mapped[PlayerRow | None] = relationship()
    subject: Mapped[SnapshotRow | None] = relationship()

    @property
    def verdicts(self) -> list[Failure]:
        """The failures that speak against the job. Handing it back does not."""
        return [each for each in self.failures if not isinstance(each.outcome, HandedBack)]


class JobLogRow(Base):
    __tablename__ = "job_logs"

    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"), primary_key=True)
    attempt: Mapped[int] = mapped_column(primary_key=True)
    worker: Mapped[str]
    text: Mapped[str]


class StageRow(Base):
    """Parts of one job that ran under the same conditions. Those that trained outlive the job."""

    __tablename__ = "stages"
    __table_args__ = IDS_USED_ONCE

    id: Mapped[int] = mapped_column(primary_key=True)
    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"), index=True)
    job_id: Mapped[int] = mapped_column(index=True)
    player_id: Mapped[int | None] = mapped_column(ForeignKey("players.id"), index=True)  # trained
    work: Mapped[WorkKind] = mapped_column(Text)
    role: Mapped[str]
    seed: Mapped[int]
    request: Mapped[AnyRequest | None] = mapped_column(RecordColumn(JobRequest))
    budget: Mapped[Budget | None] = mapped_column(RecordColumn(Budget))
    start: Mapped[int] = mapped_column("first_step")
    end: Mapped[int] = mapped_column("last_step")
    ends_job: Mapped[bool]
    cut_short: Mapped[bool]
    rivals: Mapped[list[str]] = mapped_column(JSON)
    conditions: Mapped[Conditions] = mapped_column(RecordColumn(Conditions))

    player: Mapped[PlayerRow | None] = relationship()
