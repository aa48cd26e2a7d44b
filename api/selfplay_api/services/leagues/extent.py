"""How much a league has to show, and whether that has changed. Neither costs more as it grows."""

from typing import NamedTuple

from sqlalchemy import bindparam, inspect, select
from sqlalchemy.orm import Session

from selfplay_api.services.rating import staging
from selfplay_api.store.tables import FitRow, LeagueRow, MatchRow, RoundRow, SnapshotRow

# Short of both, no page takes longer than a few light requests do.
SLOW_SNAPSHOTS = 40
SLOW_SEATS = 2000

_LEAGUE = bindparam("league_id", type_=LeagueRow.id.type)
_SNAPSHOTS = select(SnapshotRow.id).filter_by(league_id=_LEAGUE)
_ROUNDS = select(RoundRow.id).filter_by(league_id=_LEAGUE)
_HAS_MORE = select(
    _SNAPSHOTS.offset(bindparam("snapshots")).limit(1).exists()
    | _ROUNDS.offset(bindparam("rounds")).limit(1).exists()
)
_LAST_MATCH = (
    select(MatchRow.id)
    .join(RoundRow)
    .where(staging.published(_LEAGUE))
    .order_by(RoundRow.id.desc(), MatchRow.id.desc())
    .limit(1)
)
_FITS = (
    select(*(column for column in FitRow.__table__.c if column.name != "analysis"))
    .where(FitRow.league_id == _LEAGUE)
    .order_by(FitRow.role)
)


class Version(NamedTuple):
    """It changes with a league's settings, its matches, its rated snapshots and its fits."""

    league: list[object]
    last_match: int
    fits: list[tuple[object, ...]]


def version(session: Session, league: LeagueRow) -> Version:
    return Version(
        league=[getattr(league, column.key) for column in inspect(LeagueRow).column_attrs],
        last_match=last_match(session, league),
        fits=[tuple(row) for row in session.execute(_FITS, {"league_id": league.id})],
    )


def last_match(session: Session, league: LeagueRow) -> int:
    """Its id, or 0."""
    return session.scalar(_LAST_MATCH, {"league_id": league.id}) or 0


def is_slow_to_read(session: Session, league: LeagueRow) -> bool:
    # A round's matches take the contenders through the seats. An imported one is usually a duel.
    seats = 2 * len(league.spec.seat_names) if league.spec else 2
    bounds = {"snapshots": SLOW_SNAPSHOTS, "rounds": SLOW_SEATS // seats}
    return bool(session.scalar(_HAS_MORE, {"league_id": league.id, **bounds}))
