"""An entrant's own matches, with nothing of its rivals' but their names and scores."""

from statistics import fmean

from sqlalchemy import ColumnElement, Text, cast, false, or_, select
from sqlalchemy.orm import Session, contains_eager

from selfplay_api.services.rating import matches, staging
from selfplay_api.store.paging import Window
from selfplay_api.store.tables import LeagueRow, MatchRow, PlayerRow, RoundRow, SnapshotRow
from selfplay_league.wire.entrants import OwnMatch, Side
from selfplay_league.wire.leagues import Page

_MOST_SNAPSHOTS = 100  # each adds a condition to the search


def snapshot_ids(session: Session, league: LeagueRow, player: str) -> list[int]:
    """Newest first."""
    query = select(SnapshotRow.id).filter_by(league_id=league.id)
    query = query.join(PlayerRow).where(PlayerRow.name == player)
    return list(session.scalars(query.order_by(SnapshotRow.id.desc())))


def with_any_of(ids: list[int]) -> ColumnElement[bool]:
    """The matches of these snapshots, or of the first hundred of them."""
    return or_(false(), *map(matches.seated, ids[:_MOST_SNAPSHOTS]))


def forfeited_by(session: Session, league: LeagueRow, ids: list[int]) -> list[int]:
    """The ids of the matches in which one of these snapshots gave up a seat."""
    query = select(MatchRow.id, MatchRow.lineup, MatchRow.forfeits).join(RoundRow)
    query = query.where(staging.published(league.id), cast(MatchRow.forfeits, Text) != "[]")
    return [
        id
        for id, lineup, forfeits in session.execute(query.where(with_any_of(ids)))
        if any(lineup[each.seats[0]] in ids for each in forfeits or ())
    ]


def page(
    session: Session,
    league: LeagueRow,
    player: str,
    snapshot: int | None,
    forfeited: bool,
    window: Window,
) -> Page[OwnMatch]:
    """Newest first."""
    own = snapshot_ids(session, league, player)
    chosen = [id for id in own if snapshot in (None, id)]
    query = select(MatchRow).join(RoundRow).options(contains_eager(MatchRow.round))
    query = query.where(staging.published(league.id), with_any_of(chosen))
    if forfeited:
        newest = sorted(forfeited_by(session, league, chosen), reverse=True)
        due = [id for id in newest if not window.cursor or id < window.cursor]
        query = query.where(MatchRow.id.in_(due[: window.limit + 1]))
    if window.cursor:
        query = query.where(MatchRow.id < window.cursor)
    query = query.order_by(RoundRow.id.desc(), MatchRow.id.desc()).limit(window.limit + 1)
    rows = session.scalars(query).all()
    shown = rows[: window.limit]
    seated = SnapshotRow.id.in_({id for match in shown for id in match.lineup})
    names = dict(session.execute(select(SnapshotRow.id, SnapshotRow.name).where(seated)).all())
    return Page(
        items=[_view(match, own, names) for match in shown],
        next=str(shown[-1].id) if len(rows) > window.limit else None,
    )


def _view(match: MatchRow, own: list[int], names: dict[int, str]) -> OwnMatch:
    reasons = {match.lineup[each.seats[0]]: each.reason for each in match.forfeits or ()}
    sides = []
    for id in dict.fromkeys(match.lineup):
        seats = [seat for seat, seated in enumerate(match.lineup) if seated == id]
        side = Side(
            snapshot=id,
            name=names[id],
            seats=seats,
            score=fmean(match.scores[seat] for seat in seats),
            own=id in own,
            forfeited=id in reasons,
            reason=reasons.get(id) if id in own else None,
        )
        sides.append(side)
    return OwnMatch.model_validate(
        {
            "id": match.id,
            "purpose": match.round.purpose,
            "played_at": match.round.created_at,
            "steps": match.steps,
            "sides": sides,
        }
    )
