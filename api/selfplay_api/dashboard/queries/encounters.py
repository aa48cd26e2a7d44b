"""Who played in which matches, and how a snapshot did against each of the others."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Literal, NamedTuple

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session, contains_eager

from selfplay_api.services.rating import matches, ratings, staging
from selfplay_api.store.tables import LeagueRow, MatchRow, RatingRow, RoundRow, SnapshotRow

WinTieLoss = Literal["won", "tied", "lost"]

MOST_COUNTED = 2000  # of a snapshot's latest matches
# The order of the matches' ids too, in a form that the indexes give with no sorting.
_NEWEST_FIRST = (RoundRow.id.desc(), MatchRow.id.desc())


class SnapshotSeats(NamedTuple):
    """One snapshot's seats in a match."""

    snapshot: SnapshotRow
    seats: list[int]
    score: float


class Encounter(NamedTuple):
    match: MatchRow
    sides: list[SnapshotSeats]  # in the order of their first seats

    def contends(self, side: SnapshotSeats) -> bool:
        return not set(side.seats).isdisjoint(self.match.rated)

    @property
    def best_first(self) -> list[SnapshotSeats]:
        """The contenders by their scores, and then their partners."""
        return sorted(self.sides, key=lambda side: (not self.contends(side), -side.score))

    @property
    def winner(self) -> SnapshotSeats | None:
        """Among the contenders, if it has several and they did not tie."""
        best = list(filter(self.contends, self.best_first))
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
    return described(session, latest_rows(session, league, limit, *conditions))


def latest_rows(
    session: Session, league: LeagueRow, limit: int, *conditions: ColumnElement[bool]
) -> Sequence[MatchRow]:
    query = select(MatchRow).join(RoundRow).options(contains_eager(MatchRow.round))
    query = query.where(staging.published(league.id), *conditions)
    return session.scalars(query.order_by(*_NEWEST_FIRST).limit(limit)).all()


def described(session: Session, rows: Sequence[MatchRow]) -> list[Encounter]:
    seated = snapshots_of(session, {id for row in rows for id in row.lineup})
    return [Encounter(row, sides(row.lineup, row.scores, seated)) for row in rows]


def snapshots_of(session: Session, ids: Iterable[int]) -> dict[int, SnapshotRow]:
    rows = session.scalars(select(SnapshotRow).where(SnapshotRow.id.in_(ids)))
    return {row.id: row for row in rows}


def sides(
    lineup: Sequence[int], scores: Sequence[float], seated: dict[int, SnapshotRow]
) -> list[SnapshotSeats]:
    seats = defaultdict(list)
    for seat, id in enumerate(lineup):
        seats[id].append(seat)
    return [
        SnapshotSeats(seated[id], own, fmean(scores[seat] for seat in own))
        for id, own in seats.items()
    ]


def rounds_of(session: Session, ids: Iterable[int]) -> dict[int, list[MatchRow]]:
    """All the matches of each of these rounds."""
    rounds = defaultdict(list)
    for match in session.scalars(select(MatchRow).where(MatchRow.round_id.in_(ids))):
        rounds[match.round_id].append(match)
    return rounds


def leads(match: MatchRow, round: Sequence[MatchRow], snapshot: int) -> dict[int, float]:
    """By rival, how much the snapshot outscored it in this match of that round.

    Contenders who each have a match to themselves are compared across their round's matches.
    """
    scores = _contenders(match, snapshot)
    if snapshot not in scores:
        return {}
    own = scores.pop(snapshot)
    if not scores:
        for other in round:
            if len(alone := _contenders(other, snapshot)) == 1:
                scores |= alone
    return {id: own - score for id, score in scores.items() if id != snapshot}


def result_of(lead: float) -> WinTieLoss:
    if lead > 0:
        return "won"
    return "lost" if lead < 0 else "tied"


def by_opponent(session: Session, snapshot: SnapshotRow) -> list[HeadToHead]:
    """Strongest first."""
    league = snapshot.league
    own = select(MatchRow.round_id).join(RoundRow).where(matches.seated(snapshot.id))
    own = own.where(matches.counted(league.id, league.rated_since))
    ids = set(session.scalars(own.order_by(*_NEWEST_FIRST).limit(MOST_COUNTED)))
    results = defaultdict[int, Counter[WinTieLoss]](Counter)
    margins = defaultdict(list)
    for round in rounds_of(session, ids).values():
        for match in round:
            for id, lead in leads(match, round, snapshot.id).items():
                results[id][result_of(lead)] += 1
                margins[id].append(lead)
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


def _contenders(match: MatchRow, snapshot: int) -> dict[int, float]:
    """Their scores, without those of the snapshot's teammates in an imported match."""
    teams = {seat: team for seat, (_, team) in enumerate(match.labels or ()) if team}
    own = {team for seat, team in teams.items() if match.lineup[seat] == snapshot}
    scores = defaultdict(list)
    for seat in match.rated:
        if match.lineup[seat] == snapshot or teams.get(seat) not in own:
            scores[match.lineup[seat]].append(match.scores[seat])
    return {id: fmean(each) for id, each in scores.items()}
