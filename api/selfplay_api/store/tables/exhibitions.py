"""Matches with a person in one seat. They are in no other table, so nothing can rate them."""

from sqlalchemy import JSON, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from selfplay_api.store.columns import RecordColumn, now
from selfplay_api.store.tables.base import IDS_USED_ONCE, Base
from selfplay_api.store.tables.jobs import JobRow
from selfplay_league.core.exhibitions import Decision, Position


class ExhibitionRow(Base):
    """It is deleted with its latest job. Its seed and decisions are never shown."""

    __tablename__ = "exhibitions"
    __table_args__ = IDS_USED_ONCE

    id: Mapped[int] = mapped_column(primary_key=True)
    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"), index=True)
    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"), index=True)  # the latest
    key: Mapped[str] = mapped_column(unique=True)
    by_guest: Mapped[bool]
    lineup: Mapped[list[int]] = mapped_column(JSON)
    seed: Mapped[int]
    decisions: Mapped[list[Decision]] = mapped_column(RecordColumn(list[Decision]), default=list)
    awaited: Mapped[Decision | None] = mapped_column(RecordColumn(Decision))  # the person's next
    position: Mapped[Position | None] = mapped_column(RecordColumn(Position))
    created_at: Mapped[float] = mapped_column(default=now())

    job: Mapped[JobRow] = relationship()
