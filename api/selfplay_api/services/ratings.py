"""Recording rounds, rating them, and reading both back."""

from collections.abc import Sequence
from statistics import fmean

from sqlalchemy import Select, select
from sqlalchemy.orm import Session, contains_eager

from selfplay_api.store.paging import Window
from selfplay_api.store.tables import (
    JobRow,
    LeagueRow,
    MatchRow,
    PlayerRow,
    RatingRow,
    RoundRow,
    SnapshotRow,
)
from selfplay_league.errors import BadInput
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.matchmaking.pairings import Contender
from selfplay_league.ratings.online import Skill, rate_round
from selfplay_league.ratings.rounds import snapshot_scores
from selfplay_league.wire.leagues import Match, Page, Purpose, Standing
from selfplay_league.wire.work import Admitted, Evaluated


def enter(session: Session, snapshot: SnapshotRow) -> None:
    session.add(RatingRow(snapshot=snapshot, **Skill()._asdict()))
    session.flush()


def record(
    session: Session,
    job: JobRow,
    role: str,
    purpose: Purpose,
    rounds: Sequence[Sequence[Fixture]],
    outcome: Admitted | Evaluated,
) -> None:
    """Store the matches and, if they are rated, move the ratings in the same transaction."""
    seats = [len(fixture.lineup) for fixtures in rounds for fixture in fixtures]
    if [len(result.scores) for result in outcome.results] != seats:
        raise BadInput("the results must be those of whole rounds, with a score for every seat")
    ids = {id for fixtures in rounds for fixture in fixtures for id in fixture.lineup}
    found = session.scalars(select(RatingRow).where(RatingRow.snapshot_id.in_(ids)))
    ratings = {rating.snapshot_id: rating for rating in found}

    results = iter(outcome.results)
    for fixtures in rounds:
        round = RoundRow(
            league_id=job.league_id,
            job_id=job.id,
            role=role,
            purpose=purpose,
            game_version=outcome.game_version,
        )
        matches = [
            MatchRow(
                round=round,
                seed=seed,
                lineup=list(lineup),
                rated=list(rated),
                **result.model_dump(),
            )
            for (lineup, seed, _, rated), result in zip(fixtures, results, strict=False)
        ]
        session.add_all(matches)
        if purpose == "rated":
            _rate(ratings, matches)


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


def matches(session: Session, league: LeagueRow, window: Window) -> Page[Match]:
    query = select(MatchRow).join(RoundRow).filter_by(league_id=league.id)
    query = query.options(contains_eager(MatchRow.round))
    return window.by_key(session, query, MatchRow.id, _match)


def _match(match: MatchRow) -> Match:
    return Match(
        id=match.id,
        round=match.round_id,
        job=match.round.job_id,
        purpose=match.round.purpose,
        game_version=match.round.game_version,
        seed=match.seed,
        lineup=match.lineup,
        scores=match.scores,
        rated=match.rated,
        metrics=match.metrics,
        steps=match.steps,
    )
