"""Rating rounds, and the leaderboard."""

from collections.abc import Sequence
from statistics import fmean

from sqlalchemy import Select, select
from sqlalchemy.orm import Session, contains_eager

from selfplay_api.store.paging import Window
from selfplay_api.store.tables import (
    LeagueRow,
    MatchRow,
    PlayerRow,
    RatingRow,
    SnapshotRow,
)
from selfplay_league.matchmaking.pairings import Contender
from selfplay_league.ratings.online import Skill, rate_round
from selfplay_league.ratings.rounds import snapshot_scores
from selfplay_league.wire.leagues import Page, Standing


def enter(session: Session, snapshot: SnapshotRow) -> None:
    session.add(RatingRow(snapshot=snapshot, **Skill()._asdict()))
    session.flush()


def rate(session: Session, rounds: Sequence[Sequence[MatchRow]]) -> None:
    ids = {id for matches in rounds for match in matches for id in match.lineup}
    found = session.scalars(select(RatingRow).where(RatingRow.snapshot_id.in_(ids)))
    ratings = {rating.snapshot_id: rating for rating in found}
    for matches in rounds:
        _rate(ratings, matches)


def restart(session: Session, league: LeagueRow) -> list[SnapshotRow]:
    """Forget every rating, and return the active snapshots that had one."""
    query = select(RatingRow).join(SnapshotRow).filter_by(league_id=league.id)
    rated = session.scalars(query.where(RatingRow.matches > 0)).all()
    for rating in rated:
        (rating.mu, rating.sigma), rating.matches, rating.score_sum = Skill(), 0, 0
    return [rating.snapshot for rating in rated if rating.snapshot.state == "active"]


def _rate(ratings: dict[int, RatingRow], matches: Sequence[MatchRow]) -> None:
    scores = snapshot_scores(matches)
    before = {id: Skill(ratings[id].mu, ratings[id].sigma) for id in scores}
    for id, skill in rate_round(before, {id: fmean(own) for id, own in scores.items()}).items():
        rating = ratings[id]
        rating.mu, rating.sigma = skill
        rating.matches += len(scores[id])
        rating.score_sum += sum(scores[id])


def contenders(session: Session, league: LeagueRow, role: str) -> list[Contender]:
    rows = session.scalars(_ratings(league, role, ["active"]).order_by(SnapshotRow.id))
    return [
        Contender(row.snapshot_id, row.mu, row.matches, row.snapshot.player.kind == "bot")
        for row in rows
    ]


def leaderboard(
    session: Session, league: LeagueRow, role: str, retired: bool, window: Window
) -> Page[Standing]:
    """By `mu`, with snapshots that have yet to play at the end."""
    query = _ratings(league, role, ["active", "retired"] if retired else ["active"])
    query = query.order_by(RatingRow.matches == 0, RatingRow.mu.desc(), SnapshotRow.id)
    return window.by_place(session, query, _standing)


def _ratings(league: LeagueRow, role: str, states: list[str]) -> Select[RatingRow]:
    return (
        select(RatingRow)
        .join(SnapshotRow)
        .join(PlayerRow)
        .where(SnapshotRow.league_id == league.id, PlayerRow.role == role)
        .where(SnapshotRow.state.in_(states))
        .options(contains_eager(RatingRow.snapshot).contains_eager(SnapshotRow.player))
    )


def _standing(rank: int, rating: RatingRow) -> Standing:
    return Standing(
        rank=rank,
        name=rating.snapshot.name,
        player=rating.snapshot.player.name,
        snapshot=rating.snapshot_id,
        matches=rating.matches,
        score=rating.score_sum / rating.matches if rating.matches else None,
        mu=rating.mu,
        sigma=rating.sigma,
    )
