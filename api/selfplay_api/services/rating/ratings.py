"""The live ratings, which move with each round, and the leaderboard."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVarTuple

from sqlalchemy import Row, Select, bindparam, func, select, update
from sqlalchemy.orm import Bundle, Session

from selfplay_api.services.rating import fits
from selfplay_api.store.paging import Window
from selfplay_api.store.tables import LeagueRow, PlayerRow, RatingRow, SnapshotRow
from selfplay_api.store.tables.leagues import NOT_SET_ASIDE
from selfplay_league.core.leaderboard import Standing
from selfplay_league.core.plays import SAMPLING
from selfplay_league.matchmaking.schedule import Contender
from selfplay_league.ratings.online import Live, RoundScores, advanced
from selfplay_league.wire.leagues import Page

Columns = TypeVarTuple("Columns")

LIVE = [getattr(RatingRow, name) for name in Live._fields]
# By the measure of the last fit, on Elo's scale either way.
STRENGTH = func.coalesce(RatingRow.normalised_elo, RatingRow.elo)
# Takes rows of an `id` and the columns to set.
UPDATE_EACH = update(RatingRow).where(RatingRow.snapshot_id == bindparam("id"))
_STANDING: Bundle[Row[*tuple[Any, ...]]] = Bundle(
    "standing",
    SnapshotRow.name,
    PlayerRow.name.label("player"),
    SnapshotRow.id.label("snapshot"),
    SnapshotRow.steps,
    SnapshotRow.forfeits,
    func.nullif(SnapshotRow.plays, SAMPLING).label("plays"),
    (RatingRow.score_sum / func.nullif(RatingRow.matches, 0)).label("score"),
    *(column for column in RatingRow.__table__.c if column.name in Standing.model_fields),
)
_BEST_FIRST = (
    RatingRow.caveat.is_not_distinct_from("unplayed"),
    RatingRow.weighted_score.desc().nulls_last(),
    STRENGTH.desc(),
    SnapshotRow.id,
)
_EVERYONE = Window(2**31)


def enter(session: Session, snapshot: SnapshotRow) -> None:
    session.add(RatingRow(snapshot=snapshot, **Live()._asdict()))
    fits.outdate(session, snapshot.league_id, snapshot.player.role)


def rate(session: Session, rounds: Sequence[RoundScores]) -> None:
    ids = {id for scores in rounds for id in scores}
    query = select(RatingRow.snapshot_id, *LIVE).where(RatingRow.snapshot_id.in_(ids))
    store(session, advanced({id: Live(*own) for id, *own in session.execute(query)}, rounds))


def store(session: Session, ratings: Mapping[int, Live]) -> None:
    rows = [{"id": id, **rating._asdict()} for id, rating in ratings.items()]
    session.connection().execute(UPDATE_EACH, rows)


def restart(session: Session, league: LeagueRow) -> list[SnapshotRow]:
    """Forget every rating, and return the active snapshots that had one."""
    query = select(RatingRow).join(SnapshotRow).filter_by(league_id=league.id)
    rated = session.scalars(query.where(RatingRow.matches > 0)).all()
    for row in rated:
        row.mu, row.sigma, row.matches, row.score_sum = Live()
    for role in {row.snapshot.player.role for row in rated}:
        fits.outdate(session, league.id, role)
    return [row.snapshot for row in rated if row.snapshot.state == "active"]


def contenders(session: Session, league: LeagueRow, role: str) -> list[Contender]:
    columns = (RatingRow.snapshot_id, RatingRow.matches, STRENGTH, RatingRow.error)
    query = _joined(select(*columns, RatingRow.caveat, PlayerRow.kind), league, role, ["active"])
    query = query.where(NOT_SET_ASIDE)
    return [
        Contender(id, matches, bot=kind == "bot")
        if caveat == "unplayed"
        else Contender(id, matches, elo, error, bot=kind == "bot")
        for id, matches, elo, error, caveat, kind in session.execute(query.order_by(SnapshotRow.id))
    ]


def leaderboard(
    session: Session, league: LeagueRow, role: str, retired: bool, window: Window = _EVERYONE
) -> Page[Standing]:
    """By the league's measure, with snapshots that have yet to play at the end."""
    states = ["active", "retired"] if retired else ["active"]
    query = _joined(select(_STANDING), league, role, states).order_by(*_BEST_FIRST)
    return window.by_place(session, query, lambda rank, row: Standing(rank=rank, **row._asdict()))


def leader(session: Session, league: LeagueRow, role: str) -> SnapshotRow | None:
    """The first on the leaderboard that was learned or uploaded."""
    query = _joined(select(SnapshotRow), league, role, ["active"])
    query = query.where(PlayerRow.kind.in_(("learner", "entrant")))
    return session.scalar(query.order_by(*_BEST_FIRST).limit(1))


def _joined(
    query: Select[*Columns], league: LeagueRow, role: str, states: list[str]
) -> Select[*Columns]:
    return (
        query.select_from(RatingRow)
        .join(SnapshotRow, RatingRow.snapshot)
        .join(PlayerRow, SnapshotRow.player)
        .where(SnapshotRow.league_id == league.id, PlayerRow.role == role)
        .where(SnapshotRow.state.in_(states))
    )
