"""Who played in which matches, and how a snapshot did against each of the others."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

from sqlalchemy import ColumnElement, Select, select
from sqlalchemy.orm import Session, contains_eager

from selfplay_api.services.rating import matches, ratings, staging
from selfplay_api.store.tables import LeagueRow, MatchRow, RatingRow, RoundRow, SnapshotRow

MOST_COUNTED = 2000  # of a snapshot's latest matches
# The order of the matches' ids too, in a form that the indexes give with no sorting.
_NEWEST_FIRST = (RoundRow.id.desc(), MatchRow.id.desc())


class SnapshotSeats(NamedTuple):
    """One snapshot's seats in a match."""

    snapshot: int
    name: str
    seats: list[int]
    score: float


class Encounter(NamedTuple):
    match: MatchRow
    sides: list[SnapshotSeats]  # in the order of their first seats

    @property
    def winner(self) -> SnapshotSeats | None:
        """Among the contenders, if it has several and they did not tie."""
        rated = [side for side in self.sides if set(side.seats) & set(self.match.rated)]
        best = sorted(rated, key=lambda side: -side.score)
        return best[0] if len(best) > 1 and best[0].score > best[1].score else None


class HeadToHead(NamedTuple):
    snapshot: int
    name: str
    elo: float
    margin: float  # its mean score less the opponent's
    won: int
    tied: int
    lost: int

    @property
    def share(self) -> float:
        return (self.won + self.tied / 2) / (self.won + self.tied + self.lost)


def latest(
    session: Session, league: LeagueRow, limit: int, *conditions: ColumnElement[bool]
) -> list[Encounter]:
    query = _with_rounds().where(staging.published(league.id), *conditions)
    rows = session.scalars(query.order_by(*_NEWEST_FIRST).limit(limit)).all()
    return described(session, rows)


def described(session: Session, rows: Sequence[MatchRow]) -> list[Encounter]:
    names = names_of(session, {id for row in rows for id in row.lineup})
    return [Encounter(row, sides(row.lineup, row.scores, names)) for row in rows]


def names_of(session: Session, ids: Iterable[int]) -> dict[int, str]:
    query = select(SnapshotRow.id, SnapshotRow.name).where(SnapshotRow.id.in_(ids))
    return dict(session.execute(query).all())


def sides(
    lineup: Sequence[int], scores: Sequence[float], names: dict[int, str]
) -> list[SnapshotSeats]:
    seats = defaultdict(list)
    for seat, id in enumerate(lineup):
        seats[id].append(seat)
    return [
        SnapshotSeats(id, names[id], own, fmean(scores[seat] for seat in own))
        for id, own in seats.items()
    ]


def by_opponent(session: Session, snapshot: SnapshotRow) -> list[HeadToHead]:
    """Strongest first. Contenders who share no match are compared across their round's."""
    league = snapshot.league
    own = select(MatchRow.round_id).join(RoundRow).where(matches.seated(snapshot.id))
    own = own.where(matches.counted(league.id, league.rated_since))
    ids = set(session.scalars(own.order_by(*_NEWEST_FIRST).limit(MOST_COUNTED)))
    rounds = defaultdict(list)
    for match in session.scalars(select(MatchRow).where(MatchRow.round_id.in_(ids))):
        rounds[match.round_id].append(match)

    results = defaultdict[int, Counter[str]](Counter)
    margins = defaultdict(list)
    for round in rounds.values():
        scores = [_contenders(match, snapshot.id) for match in round]
        alone = {id: score for each in scores if len(each) == 1 for id, score in each.items()}
        for rivals in (*scores, alone):
            if snapshot.id in rivals:
                for id in rivals.keys() - {snapshot.id}:
                    results[id][_outcome(rivals[snapshot.id], rivals[id])] += 1
                    margins[id].append(rivals[snapshot.id] - rivals[id])
    query = select(SnapshotRow.id, SnapshotRow.name, RatingRow.elo).join(RatingRow)
    query = query.where(SnapshotRow.id.in_(results)).order_by(ratings.STRENGTH.desc())
    return [
        HeadToHead(
            snapshot=id,
            name=name,
            elo=elo,
            won=results[id]["won"],
            tied=results[id]["tied"],
            lost=results[id]["lost"],
            margin=fmean(margins[id]),
        )
        for id, name, elo in session.execute(query)
    ]


def _outcome(own: float, rival: float) -> str:
    if own > rival:
        return "won"
    return "lost" if own < rival else "tied"


def _contenders(match: MatchRow, snapshot: int) -> dict[int, float]:
    """Their scores, without those of the snapshot's teammates in an imported match."""
    teams = {seat: team for seat, (_, team) in enumerate(match.labels or ()) if team}
    own = {team for seat, team in teams.items() if match.lineup[seat] == snapshot}
    scores = defaultdict(list)
    for seat in match.rated:
        if match.lineup[seat] == snapshot or teams.get(seat) not in own:
            scores[match.lineup[seat]].append(match.scores[seat])
    return {id: fmean(each) for id, each in scores.items()}


def _with_rounds() -> Select[MatchRow]:
    return select(MatchRow).join(RoundRow).options(contains_eager(MatchRow.round))
