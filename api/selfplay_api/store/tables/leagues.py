"""Leagues, their players and their snapshots."""

from sqlalchemy import JSON, CheckConstraint, ForeignKey, Text, UniqueConstraint, func, select
from sqlalchemy.orm import Mapped, column_property, mapped_column, relationship

from selfplay_api.store.columns import RecordColumn, now
from selfplay_api.store.tables.base import IDS_USED_ONCE, Base, one_of
from selfplay_api.store.tables.service import FileRow
from selfplay_league.checkpoints.uploads.options import UploadOptions
from selfplay_league.core.plays import SAMPLING
from selfplay_league.core.population import Values
from selfplay_league.core.settings import LeagueSettings
from selfplay_league.core.spec import GameSpec, Options
from selfplay_league.wire.leagues import LeagueState, SnapshotState


class LeagueRow(Base):
    """Every change to a league's players, snapshots, ratings or jobs first locks this row."""

    __tablename__ = "leagues"
    __table_args__ = (one_of("state", LeagueState), IDS_USED_ONCE)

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
    deleted_at: Mapped[float | None]  # from then on nobody sees it, and its rows are being purged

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
    is_newer: Mapped[bool] = mapped_column(default=False)  # than what 0.1.0's workers can read
    created_at: Mapped[float] = mapped_column(default=now())


class PlayerRow(Base):
    __tablename__ = "players"
    __table_args__ = (
        UniqueConstraint("league_id", "role", "name"),
        CheckConstraint(
            "kind IN ('learner', 'entrant', 'bot', 'imported', 'attacker')", name="kind"
        ),
        IDS_USED_ONCE,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"))
    role: Mapped[str]  # empty where none was named and the game is not yet described
    name: Mapped[str]
    kind: Mapped[str]
    learner: Mapped[str | None]  # the digest of a learner's saved state
    generation: Mapped[int] = mapped_column(default=1)  # of the oldest workers that can read that
    steps: Mapped[int] = mapped_column(default=0)
    snapshot_at: Mapped[int] = mapped_column(default=0)  # its steps at its last snapshot
    # Snapshots, which refer to players in turn: the one that it started from and resets to, and
    # the one that its next will descend from.
    start_id: Mapped[int | None]
    parent_id: Mapped[int | None]
    population: Mapped[list[int] | None] = mapped_column(JSON(none_as_null=True))  # PSRO's
    plugin_weights: Mapped[dict[str, float] | None] = mapped_column(JSON(none_as_null=True))
    # As a member of the league's [population]: its values, and the job whose end it waits for.
    tuned: Mapped[Values | None] = mapped_column(JSON(none_as_null=True))
    contest_id: Mapped[int | None]


class SnapshotRow(Base):
    """Once `digest` is set it never changes."""

    __tablename__ = "snapshots"
    __table_args__ = (
        UniqueConstraint("player_id", "number"),
        UniqueConstraint("player_id", "upload_key"),
        one_of("state", SnapshotState),
        IDS_USED_ONCE,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"), index=True)
    player_id: Mapped[int] = mapped_column(ForeignKey("players.id"))
    number: Mapped[int]
    name: Mapped[str]
    state: Mapped[SnapshotState] = mapped_column(Text)
    reason: Mapped[str | None]
    notes: Mapped[list[str]] = mapped_column(JSON, default=list)
    upload: Mapped[str | None] = mapped_column()  # the digest of the bytes as sent
    upload_bytes: Mapped[int | None]  # with its normaliser
    upload_options: Mapped[UploadOptions | None] = mapped_column(RecordColumn(UploadOptions))
    upload_key: Mapped[str | None]  # the same for the same bytes and options
    is_source: Mapped[bool] = mapped_column(default=False)
    why_untrainable: Mapped[str | None]
    plays: Mapped[str] = mapped_column(default=SAMPLING)  # as its checkpoint says
    format: Mapped[int] = mapped_column(default=1)  # of its checkpoint
    parent_id: Mapped[int | None] = mapped_column(ForeignKey("snapshots.id"), index=True)
    token_id: Mapped[int | None] = mapped_column(ForeignKey("tokens.id"), index=True)
    digest: Mapped[str | None] = mapped_column()
    weights_digest: Mapped[str | None]  # of an upload's tensors alone, if it has any
    knows_embedding: Mapped[bool] = mapped_column(default=False)
    keeps_files: Mapped[bool] = mapped_column(default=True)
    chosen: Mapped[bool] = mapped_column(default=False)  # by its entrant, for the final
    finalist: Mapped[bool] = mapped_column(default=False)  # in any version of a final
    steps: Mapped[int | None]
    frozen_seats: Mapped[int] = mapped_column(default=0)
    frozen_steps: Mapped[int] = mapped_column(default=0)
    forfeits: Mapped[int] = mapped_column(default=0)
    last_forfeit: Mapped[str | None]
    timed_seconds: Mapped[float] = mapped_column(default=0.0)  # its own, where it is timed
    timed_matches: Mapped[int] = mapped_column(default=0)  # in which it took those
    is_candidate: Mapped[bool] = mapped_column(default=False)  # uploaded only for the gate
    created_at: Mapped[float] = mapped_column(default=now())

    # It is set aside while it has a fault, or its file has damage.
    fault: Mapped[str | None]  # how it failed to play
    back_at: Mapped[float | None]  # when it is tried again after that
    rests: Mapped[int] = mapped_column(default=0)  # how often it has been set aside for a fault
    placement_due: Mapped[bool] = mapped_column(default=False)  # once it is back
    damage: Mapped[str | None] = column_property(
        select(FileRow.damage)
        .where(FileRow.digest == func.coalesce(digest, upload))
        .correlate_except(FileRow)
        .scalar_subquery(),
        expire_on_flush=False,
    )

    league: Mapped[LeagueRow] = relationship()
    player: Mapped[PlayerRow] = relationship(lazy="joined", innerjoin=True)

    @property
    def seconds_per_match(self) -> float | None:
        return self.timed_seconds / self.timed_matches if self.timed_matches else None


class PrintoutRow(Base):
    """The end of what a snapshot's source printed on one occasion."""

    __tablename__ = "printouts"
    __table_args__ = IDS_USED_ONCE

    id: Mapped[int] = mapped_column(primary_key=True)
    snapshot_id: Mapped[int] = mapped_column(ForeignKey("snapshots.id"), index=True)
    during: Mapped[str]
    text: Mapped[str]
    created_at: Mapped[float] = mapped_column(default=now())


NOT_SET_ASIDE = SnapshotRow.fault.is_(None) & SnapshotRow.damage.is_(None)
