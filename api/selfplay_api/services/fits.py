"""Whether a role's fitted ratings and analysis have caught up with its matches."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.store.columns import upsert
from selfplay_api.store.database import wake_refitter
from selfplay_api.store.tables import FitRow, LeagueRow
from selfplay_league.wire.ratings import Analysis


def outdate(session: Session, league_id: int, role: str) -> None:
    """Its rated matches or its active snapshots have changed."""
    insert = upsert(session, FitRow).values(league_id=league_id, role=role, changes=1)
    key = [FitRow.league_id, FitRow.role]
    session.execute(
        insert.on_conflict_do_update(index_elements=key, set_={"changes": FitRow.changes + 1})
    )
    wake_refitter(session)


def find(session: Session, league: LeagueRow, role: str) -> FitRow:
    blank = FitRow(changes=0, fitted=0, analysed=0, seconds=0)
    return session.get(FitRow, (league.id, role)) or blank


def roles(session: Session, league: LeagueRow) -> list[str]:
    return list(
        session.scalars(select(FitRow.role).filter_by(league_id=league.id).order_by(FitRow.role))
    )


def analysis(session: Session, league: LeagueRow, role: str) -> Analysis:
    """The latest. It may be a little behind the matches."""
    query = select(FitRow.analysis).filter_by(league_id=league.id, role=role)
    return session.scalar(query) or Analysis()
