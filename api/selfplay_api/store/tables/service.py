"""The service's own: files, tokens, tickets, workers, their strikes, and offices."""

from sqlalchemy import ForeignKey, Text
from sqlalchemy.orm import Mapped, mapped_column

from selfplay_api.store.columns import RecordColumn, now
from selfplay_api.store.tables.base import Base, one_of
from selfplay_league.wire.fleet import Scope, WorkerReport


class FileRow(Base):
    """Written before its file and deleted after it, so no file is ever without a row."""

    __tablename__ = "files"

    digest: Mapped[str] = mapped_column(primary_key=True)
    size: Mapped[int | None]  # set once the bytes are stored
    used_at: Mapped[float]
    damage: Mapped[str | None]  # what is wrong with its bytes, while something is
    checked_at: Mapped[float | None]  # when that was last seen
    written_off: Mapped[bool] = mapped_column(default=False)  # its damage is no longer reported


class TokenRow(Base):
    __tablename__ = "tokens"
    __table_args__ = (one_of("scope", Scope),)

    id: Mapped[int] = mapped_column(primary_key=True)
    hash: Mapped[str] = mapped_column(unique=True)
    scope: Mapped[Scope] = mapped_column(Text)
    label: Mapped[str]
    league: Mapped[str | None]
    player: Mapped[str | None]
    daily_uploads: Mapped[int | None]
    created_at: Mapped[float] = mapped_column(default=now())
    revoked_at: Mapped[float | None]
    max_entrants: Mapped[int | None]  # of a join key
    joined_with: Mapped[int | None]  # the join key that it was got with


class TicketRow(Base):
    """A sign-in link that has not been used."""

    __tablename__ = "tickets"

    hash: Mapped[str] = mapped_column(primary_key=True)
    token_id: Mapped[int] = mapped_column(ForeignKey("tokens.id", ondelete="CASCADE"))
    sealed: Mapped[bytes]  # the token's secret, which only the ticket opens
    expires_at: Mapped[float]


class WorkerRow(Base):
    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    report: Mapped[WorkerReport] = mapped_column(RecordColumn(WorkerReport))
    seen_at: Mapped[float]
    live_until: Mapped[float]


class StrikeRow(Base):
    """A part that one worker failed and another then passed."""

    __tablename__ = "strikes"

    id: Mapped[int] = mapped_column(primary_key=True)
    worker: Mapped[str]
    league: Mapped[str]
    queue: Mapped[str]
    reason: Mapped[str]
    created_at: Mapped[float] = mapped_column(default=now())


class OfficeRow(Base):
    """A post that one API process holds at a time."""

    __tablename__ = "offices"

    name: Mapped[str] = mapped_column(primary_key=True)
    holder: Mapped[str]
    term_ends_at: Mapped[float]
