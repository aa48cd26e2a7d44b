"""Recording rounds of matches, and reading them back."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session, contains_eager

from selfplay_api.services import ratings
from selfplay_api.store.paging import Window
from selfplay_api.store.tables import JobRow, LeagueRow, MatchRow, RoundRow
from selfplay_league.errors import BadInput, NotFound
from selfplay_league.games.spec import Mode
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.wire.leagues import Match, Page, Purpose
from selfplay_league.wire.work import AdmitOrder, EvaluateOrder, Played


def record(
    session: Session,
    job: JobRow,
    order: AdmitOrder | EvaluateOrder,
    purpose: Purpose,
    rounds: Sequence[Sequence[Fixture]],
    outcome: Played,
    mode: Mode = "pvp",
) -> None:
    """Store the matches and, if they are rated, move the ratings in the same transaction."""
    seats = [len(fixture.lineup) for fixtures in rounds for fixture in fixtures]
    if [len(result.scores) for result in outcome.results] != seats:
        raise BadInput("the results must be those of whole rounds, with a score for every seat")
    results, played = iter(outcome.results), []
    for fixtures in rounds:
        round = RoundRow(
            league_id=job.league_id,
            job_id=job.id,
            role=order.role,
            purpose=purpose,
            mode=mode,
            curriculum=order.curriculum_version,
            game_version=outcome.game_version,
            device=outcome.device,
        )
        rows = [
            MatchRow(round=round, seed=seed, lineup=list(lineup), rated=list(rated), **dict(result))
            for (lineup, seed, _, rated), result in zip(fixtures, results, strict=False)
        ]
        session.add_all(rows)
        played.append(rows)
    if purpose == "rated" and order.curriculum_version >= job.league.rated_since:
        ratings.rate(session, played)


def find(session: Session, id: int, league: LeagueRow | None = None) -> MatchRow:
    match = session.get(MatchRow, id)
    if match is None or (league and match.round.league_id != league.id):
        raise NotFound(f"there is no match {id}{f' in {league.name}' if league else ''}")
    return match


def page(session: Session, league: LeagueRow, window: Window) -> Page[Match]:
    query = select(MatchRow).join(RoundRow).filter_by(league_id=league.id)
    query = query.options(contains_eager(MatchRow.round))
    return window.by_key(session, query, MatchRow.id, view)


def view(match: MatchRow) -> Match:
    round = match.round
    return Match(
        **{name: getattr(match, name) for name in _OF_MATCH},
        **{name: getattr(round, name) for name in _OF_ROUND},
        round=round.id,
        job=round.job_id,
        league=round.league.name,
    )


_OF_MATCH = ("id", "seed", "lineup", "scores", "rated", "metrics", "steps")
_OF_ROUND = ("role", "purpose", "mode", "curriculum", "game_version", "device")
