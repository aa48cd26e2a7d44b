"""A population as users see it."""

from sqlalchemy import Select, select
from sqlalchemy.orm import Session, contains_eager

from selfplay_api.services.training import population
from selfplay_api.store.paging import Window
from selfplay_api.store.tables import LeagueRow, MemberEventRow, PlayerRow
from selfplay_league.wire.leagues import Page
from selfplay_league.wire.population import Member, MemberEvent, lineage


def history(
    session: Session, league: LeagueRow, role: str | None, window: Window
) -> Page[MemberEvent]:
    return window.by_key(session, _events(league, role), MemberEventRow.id, _view)


def whole_history(session: Session, league: LeagueRow, role: str | None) -> list[MemberEvent]:
    return list(map(_view, session.scalars(_events(league, role).order_by(MemberEventRow.id))))


def members(session: Session, league: LeagueRow, events: list[MemberEvent]) -> list[Member]:
    """Those that are in a `whole_history` and still belong, in the order of their first jobs."""
    found = []
    for player in population.member_rows(session, league):
        in_role = [each for each in events if each.role == player.role]
        if not in_role:
            continue
        contests = [each.contest for each in in_role if each.player == player.name and each.contest]
        member = Member(
            player=player.name,
            role=player.role,
            steps=player.steps,
            values=player.tuned or {},
            rank=contests[-1].rank if contests else None,
            lineage=lineage(in_role, player.name),
        )
        found.append(member)
    return found


def _events(league: LeagueRow, role: str | None) -> Select[MemberEventRow]:
    """With no role, every role's."""
    query = select(MemberEventRow).join(PlayerRow).where(PlayerRow.league_id == league.id)
    if role and league.spec:
        query = query.where(PlayerRow.role == league.spec.role(role).name)
    return query.options(contains_eager(MemberEventRow.player))


def _view(row: MemberEventRow) -> MemberEvent:
    fields = {name: getattr(row, name, None) for name in MemberEvent.model_fields}
    return MemberEvent.model_validate(fields | {"player": row.player.name, "role": row.player.role})
