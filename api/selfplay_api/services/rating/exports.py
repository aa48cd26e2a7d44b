"""All of a league's matches, a page at a time, for anyone to refit."""

from collections.abc import Iterator, Mapping

from sqlalchemy import func, select
from sqlalchemy.orm import contains_eager

from selfplay_api.services.leagues import leagues
from selfplay_api.services.rating import matches
from selfplay_api.store.database import Database
from selfplay_api.store.tables import LeagueRow, MatchRow, RoundRow, SnapshotRow
from selfplay_league.results.writing import ExportedMatch, ExportedSeat

_PAGE = 2000


def exported(database: Database, league: LeagueRow, role: str | None) -> Iterator[ExportedMatch]:
    """As they were when it began. No transaction stays open while a slow reader reads."""
    with database.read() as session:
        end = session.scalar(select(func.max(MatchRow.id))) or 0
        columns = select(SnapshotRow.id, SnapshotRow.name, SnapshotRow.digest)
        rows = session.execute(columns.filter_by(league_id=league.id))
        snapshots = {id: (name, digest) for id, name, digest in rows}
    query = (
        select(MatchRow).join(RoundRow).where(RoundRow.league_id == league.id, MatchRow.id <= end)
    )
    query = query.options(contains_eager(MatchRow.round)).limit(_PAGE)
    if role:
        query = query.where(RoundRow.role == role)
    last = 0
    while True:
        with database.read() as session:
            leagues.get(session, league.id)  # or a deletion would pass for the export's end
            page = session.scalars(matches.following(query, last)).all()
        if not page:
            return
        yield from (_match(each, league, snapshots) for each in page)
        last = page[-1].id


def _match(
    match: MatchRow, league: LeagueRow, snapshots: Mapping[int, tuple[str, str | None]]
) -> ExportedMatch:
    round = match.round
    counts = round.purpose in matches.COUNTED and round.curriculum >= league.rated_since
    rated = set(match.rated) if counts else set()
    seats = []
    for place, (id, score) in enumerate(zip(match.lineup, match.scores, strict=True)):
        seat, team = _seat_and_team(match, place)
        name, digest = snapshots[id]
        seats.append(ExportedSeat(name, score, seat, team, place in rated, digest))
    return ExportedMatch(
        match=match.id,
        round=round.id,
        seats=seats,
        role=round.role,
        purpose=round.purpose,
        seed=match.seed,
        game_version=round.game_version,
        date=match.date,
        label=match.label,
    )


def _seat_and_team(match: MatchRow, place: int) -> tuple[int | str | None, str | None]:
    """A league's own seats are numbered. An imported match has only those that its file named."""
    if match.labels is None:
        return place, None
    seat, team = match.labels[place] if match.labels else (None, None)
    return seat, team
