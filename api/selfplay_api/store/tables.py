"""The schema. Times are seconds since the epoch on the database's clock."""

from typing import Any, ClassVar, get_args

from sqlalchemy import (
    JSON,
    BigInteger,
    CheckConstraint,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Text,
    UniqueConstraint,
    text,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from selfplay_api.store.columns import RecordColumn, now
from selfplay_league.checkpoints.uploads.options import UploadOptions
from selfplay_league.curricula.results import TaskReport
from selfplay_league.games.spec import GameSpec, Mode, Options
from selfplay_league.play.forfeits import Forfeit
from selfplay_league.settings import LeagueSettings
from selfplay_league.training.progress import Budget, Progress
from selfplay_league.wire.fleet import Scope, WorkerReport
from selfplay_league.wire.jobs import (
    AnyRequest,
    AnyResult,
    JobKind,
    JobRequest,
    JobResult,
    JobState,
)
from selfplay_league.wire.leagues import LeagueState, Purpose, SnapshotState
from selfplay_league.wire.ratings import Analysis, Caveat
from selfplay_league.wire.work import Order


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "ck": "ck_%(table_name)s_%(constraint_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        # SQLite's INTEGER has 64 bits already, and only that spelling numbers rows by itself.
        int: BigInteger().with_variant(Integer, "sqlite"),
        float: Double,
        str: Text,
    }


def _one_of(column: str, literal: object) -> CheckConstraint:
    return CheckConstraint(f"{column} IN {get_args(literal)}", name=column)


class LeagueRow(Base):
    """Every change to a league's players, snapshots, ratings or jobs first locks this row."""

    __tablename__ = "leagues"
    __table_args__ = (_one_of("state", LeagueState),)

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    game: Mapped[str | None]  # none in a league of imported results
    options: Mapped[Options] = mapped_column(JSON)
    plugin: Mapped[str | None]
    public: Mapped[bool]
    paused: Mapped[bool] = mapped_column(default=False)
    settings: Mapped[LeagueSettings] = mapped_column(RecordColumn(LeagueSettings))
    state: Mapped[LeagueState] = mapped_column(Text)
    reason: Mapped[str | None]
    spec: Mapped[GameSpec | None] = mapped_column(RecordColumn(GameSpec))
    rated_since: Mapped[int] = mapped_column(default=0)  # the first curriculum whose rounds count
    created_at: Mapped[float] = mapped_column(default=now())

    curricula: Mapped[list["CurriculumRow"]] = relationship(
        order_by="CurriculumRow.version", cascade="all, delete-orphan"
    )


class CurriculumRow(Base):
    __tablename__ = "curricula"

    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"), primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    digest: Mapped[str]
    embedding: Mapped[str]
    tasks: Mapped[int]
    conditions: Mapped[str]  # a digest of what evaluation takes from it
    notes: Mapped[list[str]] = mapped_column(JSON)
    created_at: Mapped[float] = mapped_column(default=now())


class PlayerRow(Base):
    __tablename__ = "players"
    __table_args__ = (
        UniqueConstraint("league_id", "role", "name"),
        CheckConstraint(
            "kind IN ('learner', 'entrant', 'bot', 'imported', 'attacker')", name="kind"
        ),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"))
    role: Mapped[str]  # empty where none was named and the game is not yet described
    name: Mapped[str]
    kind: Mapped[str]
    learner: Mapped[str | None]  # the digest of a learner's saved state
    steps: Mapped[int] = mapped_column(default=0)
    snapshot_at: Mapped[int] = mapped_column(default=0)  # its steps at its last snapshot
    # Snapshots, which refer to players in turn: the one that it started from and resets to, and
    # the one that its next will descend from.
    start_id: Mapped[int | None]
    parent_id: Mapped[int | None]
    population: Mapped[list[int] | None] = mapped_column(JSON(none_as_null=True))  # PSRO's
    plugin_weights: Mapped[dict[str, float] | None] = mapped_column(JSON(none_as_null=True))


class SnapshotRow(Base):
    """Once `digest` is set it never changes."""

    __tablename__ = "snapshots"
    __table_args__ = (
        UniqueConstraint("player_id", "number"),
        UniqueConstraint("player_id", "upload_key"),
        _one_of("state", SnapshotState),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"), index=True)
    player_id: Mapped[int] = mapped_column(ForeignKey("players.id"))
    number: Mapped[int]
    name: Mapped[str]
    state: Mapped[SnapshotState] = mapped_column(Text)
    reason: Mapped[str | None]
    notes: Mapped[list[str]] = mapped_column(JSON, default=list)
    upload: Mapped[str | None]  # the digest of the bytes as sent
    upload_options: Mapped[UploadOptions | None] = mapped_column(RecordColumn(UploadOptions))
    upload_key: Mapped[str | None]  # the same for the same bytes and options
    is_source: Mapped[bool] = mapped_column(default=False)
    why_untrainable: Mapped[str | None]
    parent_id: Mapped[int | None] = mapped_column(ForeignKey("snapshots.id"))
    token_id: Mapped[int | None] = mapped_column(ForeignKey("tokens.id"), index=True)
    digest: Mapped[str | None]
    knows_embedding: Mapped[bool] = mapped_column(default=False)
    keeps_files: Mapped[bool] = mapped_column(default=True)
    steps: Mapped[int | None]
    frozen_seats: Mapped[int] = mapped_column(default=0)
    frozen_steps: Mapped[int] = mapped_column(default=0)
    forfeits: Mapped[int] = mapped_column(default=0)
    last_forfeit: Mapped[str | None]
    created_at: Mapped[float] = mapped_column(default=now())

    league: Mapped[LeagueRow] = relationship()
    player: Mapped[PlayerRow] = relationship(lazy="joined", innerjoin=True)


class EncounterRow(Base):
    """A player's recent training results against one snapshot."""

    __tablename__ = "encounters"

    player_id: Mapped[int] = mapped_column(ForeignKey("players.id"), primary_key=True)
    snapshot_id: Mapped[int] = mapped_column(ForeignKey("snapshots.id"), primary_key=True)
    points: Mapped[float]
    matches: Mapped[float]
    quality: Mapped[float]


class MarginRow(Base):
    """One cell of PSRO's payoff table. The first is the newer."""

    __tablename__ = "margins"

    first_id: Mapped[int] = mapped_column(ForeignKey("snapshots.id"), primary_key=True)
    second_id: Mapped[int] = mapped_column(ForeignKey("snapshots.id"), primary_key=True)
    margin: Mapped[float]


class FrozenUseRow(Base):
    """How much one snapshot played in one job's frozen seats."""

    __tablename__ = "frozen_uses"

    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"), primary_key=True)
    snapshot_id: Mapped[int] = mapped_column(ForeignKey("snapshots.id"), primary_key=True)
    player_id: Mapped[int] = mapped_column(ForeignKey("players.id"), index=True)  # the learner
    seats: Mapped[int]
    steps: Mapped[int]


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
    analysis: Mapped[Analysis | None] = mapped_column(RecordColumn(Analysis), deferred=True)


class ImportRow(Base):
    __tablename__ = "imports"
    __table_args__ = (UniqueConstraint("league_id", "key"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"))
    key: Mapped[str]  # the same for the same results, however they were saved
    matches: Mapped[int]
    players: Mapped[int]
    created_at: Mapped[float] = mapped_column(default=now())


class JobRow(Base):
    """An open job with no lease is waiting for a worker, whether queued or between parts."""

    __tablename__ = "jobs"
    __table_args__ = (
        _one_of("kind", JobKind),
        _one_of("state", JobState),
        CheckConstraint("lease_ends_at IS NULL OR state = 'running'", name="leased_while_running"),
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

    state: Mapped[JobState] = mapped_column(Text, default="queued", index=True)
    error: Mapped[str | None]
    result: Mapped[AnyResult | None] = mapped_column(RecordColumn(JobResult))
    saved: Mapped[Progress] = mapped_column(RecordColumn(Progress), default=Progress())
    progress: Mapped[Progress] = mapped_column(RecordColumn(Progress), default=Progress())

    attempt: Mapped[int] = mapped_column(default=0)
    reported_attempt: Mapped[int | None]  # the last whose outcome was taken
    worker: Mapped[str | None]
    order: Mapped[Order | None] = mapped_column(RecordColumn(Order))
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


class RoundRow(Base):
    __tablename__ = "rounds"

    id: Mapped[int] = mapped_column(primary_key=True)
    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"), index=True)
    job_id: Mapped[int | None] = mapped_column(ForeignKey("jobs.id"))
    import_id: Mapped[int | None] = mapped_column(ForeignKey("imports.id"))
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

    round: Mapped[RoundRow] = relationship()


class MetricRow(Base):
    __tablename__ = "metrics"

    id: Mapped[int] = mapped_column(primary_key=True)
    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"), index=True)
    player_id: Mapped[int] = mapped_column(ForeignKey("players.id"), index=True)
    steps: Mapped[int]
    values: Mapped[dict[str, float]] = mapped_column("means", JSON)
    snapshot_id: Mapped[int | None] = mapped_column(ForeignKey("snapshots.id"))

    player: Mapped[PlayerRow] = relationship()


class TaskReportRow(Base):
    """One part of one job, for one learner or snapshot."""

    __tablename__ = "task_reports"

    id: Mapped[int] = mapped_column(primary_key=True)
    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"))
    player_id: Mapped[int] = mapped_column(ForeignKey("players.id"), index=True)
    snapshot_id: Mapped[int | None] = mapped_column(ForeignKey("snapshots.id"))
    mode: Mapped[Mode] = mapped_column(Text)
    curriculum: Mapped[int]
    steps: Mapped[int | None]
    report: Mapped[TaskReport] = mapped_column(RecordColumn(TaskReport))
    created_at: Mapped[float] = mapped_column(default=now())

    player: Mapped[PlayerRow] = relationship()
    snapshot: Mapped[SnapshotRow | None] = relationship()


class FileRow(Base):
    """Written before its file and deleted after it, so no file is ever without a row."""

    __tablename__ = "files"

    digest: Mapped[str] = mapped_column(primary_key=True)
    size: Mapped[int | None]  # set once the bytes are stored
    used_at: Mapped[float]


class TokenRow(Base):
    __tablename__ = "tokens"
    __table_args__ = (_one_of("scope", Scope),)

    id: Mapped[int] = mapped_column(primary_key=True)
    hash: Mapped[str] = mapped_column(unique=True)
    scope: Mapped[Scope] = mapped_column(Text)
    label: Mapped[str]
    league: Mapped[str | None]
    player: Mapped[str | None]
    daily_uploads: Mapped[int | None]
    created_at: Mapped[float] = mapped_column(default=now())
    revoked_at: Mapped[float | None]


class WorkerRow(Base):
    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    report: Mapped[WorkerReport] = mapped_column(RecordColumn(WorkerReport))
    seen_at: Mapped[float]
    live_until: Mapped[float]


class OfficeRow(Base):
    """A post that one API process holds at a time."""

    __tablename__ = "offices"

    name: Mapped[str] = mapped_column(primary_key=True)
    holder: Mapped[str]
    term_ends_at: Mapped[float]
