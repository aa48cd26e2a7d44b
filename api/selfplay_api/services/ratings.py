"""The live ratings, which move with each round, and the leaderboard."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple, TypeVarTuple

from sqlalchemy import Select, select
from sqlalchemy.orm import Session, contains_eager

from selfplay_api.services import fits, queueing
from selfplay_api.store.paging import Window
from selfplay_api.store.tables import LeagueRow, PlayerRow, RatingRow, SnapshotRow
from selfplay_league.matchmaking.schedule import Contender
from selfplay_league.ratings.online import Skill, rate_round
from selfplay_league.wire.leagues import Page
from selfplay_league.wire.ratings import Standing

Columns = TypeVarTuple("Columns")
RoundScores = Mapping[int, Sequence[float]]  # each contender's score in each of its matches


class Live(NamedTuple):
    mu: float = Skill().mu
    sigma: float = Skill().sigma
    matches: int = 0
    score_sum: float = 0


def enter(session: Session, snapshot: SnapshotRow) -> None:
    session.add(RatingRow(snapshot=snapshot, **Live()._asdict()))
    fits.outdate(session, snapshot.league_id, snapshot.player.role)


def live(row: RatingRow) -> Live:
    return Live(row.mu, row.sigma, row.matches, row.score_sum)


def advanced(before: Mapping[int, Live], rounds: Iterable[RoundScores]) -> dict[int, Live]:
    now = dict(before)
    for scores in rounds:
        skills = {id: Skill(now[id].mu, now[id].sigma) for id in scores}
        for id, skill in rate_round(skills, {id: fmean(own) for id, own in scores.items()}).items():
            was, own = now[id], scores[id]
            now[id] = Live(*skill, was.matches + len(own), was.score_sum + sum(own))
    return now


def rate(session: Session, rounds: Sequence[RoundScores]) -> None:
    ids = {id for scores in rounds for id in scores}
    rows = session.scalars(select(RatingRow).where(RatingRow.snapshot_id.in_(ids))).all()
    after = advanced({row.snapshot_id: live(row) for row in rows}, rounds)
    for row in rows:
        row.mu, row.sigma, row.matches, row.score_sum = after[row.snapshot_id]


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
    """With the matches that workers are playing now, so that two parts do not plan the same."""
    pending = queueing.pending_matches(session, league)
    columns = (RatingRow.snapshot_id, RatingRow.matches, RatingRow.elo, RatingRow.error)
    query = _joined(select(*columns, RatingRow.caveat, PlayerRow.kind), league, role, ["active"])
    return [
        Contender(id, matches, pending=pending.get(id, 0), anchor=kind == "bot")
        if caveat == "unplayed"
        else Contender(id, matches, elo, error, pending.get(id, 0), kind == "bot")
        for id, matches, elo, error, caveat, kind in session.execute(query.order_by(SnapshotRow.id))
    ]


def leaderboard(
    session: Session, league: LeagueRow, role: str, retired: bool, window: Window
) -> Page[Standing]:
    """By `elo`, with snapshots that have yet to play at the end."""
    query = _joined(select(RatingRow), league, role, ["active", "retired"][: 1 + retired])
    query = query.options(contains_eager(RatingRow.snapshot).contains_eager(SnapshotRow.player))
    unplayed = RatingRow.caveat.is_not_distinct_from("unplayed")
    return window.by_place(
        session, query.order_by(unplayed, RatingRow.elo.desc(), SnapshotRow.id), _standing
    )


def _joined(
    query: Select[*Columns], league: LeagueRow, role: str, states: list[str]
) -> Select[*Columns]:
    return (
        query.join(SnapshotRow, RatingRow.snapshot)
        .join(PlayerRow, SnapshotRow.player)
        .where(SnapshotRow.league_id == league.id, PlayerRow.role == role)
        .where(SnapshotRow.state.in_(states))
    )


def _standing(rank: int, rating: RatingRow) -> Standing:
    snapshot = rating.snapshot
    return Standing(
        **{name: getattr(rating, name) for name in _AS_STORED},
        rank=rank,
        name=snapshot.name,
        player=snapshot.player.name,
        snapshot=snapshot.id,
        steps=snapshot.steps,
        score=rating.score_sum / rating.matches if rating.matches else None,
    )


_AS_STORED = Standing.model_fields.keys() - {"rank", "name", "player", "snapshot", "steps", "score"}
