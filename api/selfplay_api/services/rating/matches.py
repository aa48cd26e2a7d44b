"""Recording rounds of matches, and reading them back."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVarTuple

from sqlalchemy import ColumnElement, Select, Text, cast, func, insert, select
from sqlalchemy.orm import Session, aliased, contains_eager

from selfplay_api.services.leagues import leagues
from selfplay_api.services.rating import fits, ratings, staging
from selfplay_api.store.paging import Window
from selfplay_api.store.tables import JobRow, LeagueRow, MatchRow, RoundRow, SnapshotRow
from selfplay_league.core.errors import BadInput, NotFound
from selfplay_league.core.spec import Mode
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.forfeits import Forfeit, forfeits_last
from selfplay_league.ratings.rounds import snapshot_scores
from selfplay_league.wire.leagues import Match, Page, Purpose
from selfplay_league.wire.work import AdmitOrder, EvaluateOrder, Played, Result

Columns = TypeVarTuple("Columns")

COUNTED: tuple[Purpose, ...] = ("rated", "imported")


class Recorded(NamedTuple):
    """A match's columns. A part has thousands, and mapped objects cost several times as much."""

    round_id: int
    seed: int
    lineup: Sequence[int]
    rated: Sequence[int]
    scores: list[float]
    metrics: list[dict[str, float]]
    steps: int
    forfeits: list[Forfeit]


def record(
    session: Session,
    job: JobRow,
    order: AdmitOrder | EvaluateOrder,
    purpose: Purpose,
    rounds: Sequence[Sequence[Fixture]],
    outcome: Played,
    mode: Mode = "pvp",
) -> list[list[Recorded]]:
    """Store the matches and, if they are rated, move the ratings in the same transaction."""
    check_results(rounds, outcome.results)
    shared = {
        "league_id": job.league_id,
        "job_id": job.id,
        "role": order.role,
        "purpose": purpose,
        "mode": mode,
        "curriculum": order.curriculum_version,
        "game_version": outcome.game_version,
        "device": outcome.device,
    }
    ids = session.scalars(insert(RoundRow).returning(RoundRow.id), [shared] * len(rounds))
    results = iter(outcome.results)
    played = []
    for id, fixtures in zip(sorted(ids), rounds, strict=True):
        round = [
            Recorded(id, seed, lineup, rated, each.scores, each.metrics, each.steps, each.forfeits)
            for (lineup, seed, _, rated), each in zip(fixtures, results, strict=False)
        ]
        played.append(_settled(session, round) if any(each.forfeits for each in round) else round)
    session.execute(insert(MatchRow), [each._asdict() for round in played for each in round])
    if purpose == "rated" and order.curriculum_version >= job.league.rated_since:
        ratings.rate(session, [snapshot_scores(round) for round in played])
        fits.outdate(session, job.league_id, order.role)
    return played


def check_results(rounds: Sequence[Sequence[Fixture]], results: Sequence[Result]) -> None:
    """Refuse a worker's results unless they fit the rounds that it was to play."""
    seats = [len(fixture.lineup) for fixtures in rounds for fixture in fixtures]
    if [len(result.scores) for result in results] != seats:
        raise BadInput("the results must be those of whole rounds, with a score for every seat")
    for result in results:
        for forfeit in result.forfeits:
            if not forfeit.seats or max(forfeit.seats) >= len(result.scores):
                raise BadInput("a forfeit must name seats of its match")


def _settled(session: Session, round: Sequence[Recorded]) -> list[Recorded]:
    """The round with its forfeits scored last, and counted against their snapshots."""
    for match in round:
        for forfeit in match.forfeits:
            snapshot = session.get_one(SnapshotRow, match.lineup[forfeit.seats[0]])
            snapshot.forfeits += 1
            snapshot.last_forfeit = forfeit.reason
    settled = forfeits_last([each.scores for each in round], [each.forfeits for each in round])
    return [match._replace(scores=scores) for match, scores in zip(round, settled, strict=True)]


def id_of(session: Session, match: Recorded) -> int:
    """No two matches of a round have the same lineup."""
    query = select(MatchRow.id, MatchRow.lineup).filter_by(round_id=match.round_id)
    return next(id for id, lineup in session.execute(query) if lineup == list(match.lineup))


def counted(league_id: int, since: int) -> ColumnElement[bool]:
    """The rounds that ratings rest on, since the curriculum with which they last started."""
    own = staging.published(league_id)
    return own & RoundRow.purpose.in_(COUNTED) & (RoundRow.curriculum >= since)


def seated(snapshot: int, match: type[MatchRow] = MatchRow) -> ColumnElement[bool]:
    """A lineup is JSON, which both databases can search as text. The first test is cheap."""
    text = cast(match.lineup, Text)
    commas = func.replace(func.replace(func.replace(text, " ", ""), "[", ","), "]", ",")
    return text.contains(str(snapshot)) & commas.contains(f",{snapshot},")


def following(query: Select[*Columns], last: int) -> Select[*Columns]:
    """Of one league's matches, joined to their rounds: those after `last`, in order.

    Its lock numbers both in the order of their commits. Only rounds are indexed by league, so in
    order of matches alone, each page would sort the whole league.
    """
    known = aliased(MatchRow)
    round = select(known.round_id).where(known.id == last).scalar_subquery()
    later = query.where(RoundRow.id >= func.coalesce(round, 0), MatchRow.id > last)
    return later.order_by(RoundRow.id, MatchRow.id)


def find(session: Session, id: int, league: LeagueRow | None = None) -> MatchRow:
    query = select(MatchRow).join(RoundRow).join(LeagueRow)
    match = session.scalar(
        query.where(MatchRow.id == id, leagues.EXISTS, staging.published(LeagueRow.id))
    )
    if match is None or (league and match.round.league_id != league.id):
        raise NotFound(f"there is no match {id}{f' in {league.name}' if league else ''}")
    return match


def page(session: Session, league: LeagueRow, window: Window) -> Page[Match]:
    query = select(MatchRow).join(RoundRow).where(staging.published(league.id))
    query = following(query.options(contains_eager(MatchRow.round)), window.cursor)
    return window.by_key(session, query, MatchRow.id, lambda match: view(session, match))


def view(session: Session, match: MatchRow) -> Match:
    round = match.round
    # The session keeps these for the rest of a page.
    held = session.info.setdefault("digests", {})
    for id in set(match.lineup) - held.keys():
        held[id] = session.get_one(SnapshotRow, id).digest
    return Match(
        id=match.id,
        seed=match.seed,
        lineup=match.lineup,
        scores=match.scores,
        rated=match.rated,
        metrics=match.metrics,
        steps=match.steps,
        labels=match.labels,
        role=round.role,
        purpose=round.purpose,
        mode=round.mode,
        curriculum=round.curriculum,
        game_version=round.game_version,
        device=round.device,
        round=round.id,
        job=round.job_id,
        league=round.league.name,
        digests={id: held[id] for id in match.lineup if held[id]},
        forfeits=match.forfeits or [],
        date=match.date,
        label=match.label,
    )
