"""All of a league's matches, a piece of the file at a time, for anyone to refit."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from sqlalchemy import Row, bindparam, select
from sqlalchemy.orm import Session

from selfplay_api.services.leagues import leagues
from selfplay_api.services.rating import matches
from selfplay_api.store.database import Database
from selfplay_api.store.tables import MatchRow, RoundRow, SnapshotRow
from selfplay_league.results.writing import ExportedMatch, ExportedSeat, Format, write_matches

_PAGE = 500  # matches
_PIECE_SEATS = 4000
# Mapped objects cost several times as much, and would bring every seat's metrics.
_COLUMNS = select(
    MatchRow.id,
    MatchRow.round_id,
    MatchRow.seed,
    MatchRow.lineup,
    MatchRow.scores,
    MatchRow.rated,
    MatchRow.labels,
    MatchRow.date,
    MatchRow.label,
    RoundRow.role,
    RoundRow.purpose,
    RoundRow.curriculum,
    RoundRow.game_version,
).join(RoundRow)

_Match = Row[*tuple[Any, ...]]


class Export(NamedTuple):
    """Matches are only ever added, so all files of the same export begin with the same bytes."""

    league_id: int
    rated_since: int
    role: str | None
    format: Format


class Piece(NamedTuple):
    body: bytes
    last: int
    """The id of its last match if it is full, and otherwise the `end` that it ran into."""
    is_full: bool

    def suits(self, end: int) -> bool:
        """Whether it belongs in a file that ends with that match."""
        return self.last <= end if self.is_full else self.last == end


def piece(database: Database, export: Export, after: int, end: int) -> Piece:
    """The file's text for the matches that follow `after`, without what closes the file."""
    found = []
    seats = 0
    with database.read() as session:
        leagues.get(session, export.league_id)  # or a deletion would pass for the end
        for match in exported(session, export, after, end):
            found.append(match)
            seats += len(match.seats)
            if seats >= _PIECE_SEATS:
                break
    body = b"".join(write_matches(found, export.format, opens=after == 0, closes=False))
    is_full = seats >= _PIECE_SEATS
    return Piece(body, found[-1].match if is_full else end, is_full)


def exported(session: Session, export: Export, after: int, end: int) -> Iterator[ExportedMatch]:
    query = _COLUMNS.where(RoundRow.league_id == export.league_id, MatchRow.id <= end).limit(_PAGE)
    if export.role:
        query = query.where(RoundRow.role == export.role)
    names = select(SnapshotRow.id, SnapshotRow.name, SnapshotRow.digest)
    snapshots: dict[int, tuple[str, str | None]] = {}
    while page := session.execute(matches.following(query, after)).all():
        new = {id for match in page for id in match.lineup} - snapshots.keys()
        # Written into the query, since they may be more than a query has room for as parameters.
        ids = bindparam("ids", list(new), SnapshotRow.id.type, literal_execute=True)
        rows = session.execute(names.where(SnapshotRow.id.in_(ids)))
        snapshots |= {id: (name, digest) for id, name, digest in rows}
        yield from (_match(each, export.rated_since, snapshots) for each in page)
        after = page[-1].id


def _match(
    match: _Match, rated_since: int, snapshots: Mapping[int, tuple[str, str | None]]
) -> ExportedMatch:
    counts = match.purpose in matches.COUNTED and match.curriculum >= rated_since
    rated = set(match.rated) if counts else set()
    seats = []
    for place, (id, score) in enumerate(zip(match.lineup, match.scores, strict=True)):
        seat, team = _seat_and_team(match, place)
        name, digest = snapshots[id]
        seats.append(ExportedSeat(name, score, seat, team, place in rated, digest))
    return ExportedMatch(
        match=match.id,
        round=match.round_id,
        seats=seats,
        role=match.role,
        purpose=match.purpose,
        seed=match.seed,
        game_version=match.game_version,
        date=match.date,
        label=match.label,
    )


def _seat_and_team(match: _Match, place: int) -> tuple[int | str | None, str | None]:
    """A league's own seats are numbered. An imported match has only those that its file named."""
    if match.labels is None:
        return place, None
    seat, team = match.labels[place] if match.labels else (None, None)
    return seat, team
