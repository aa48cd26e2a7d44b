"""Players come into being when they are first named."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.store.tables import LeagueRow, PlayerRow
from selfplay_league.core.errors import Conflict
from selfplay_league.core.libraries import is_bot_name
from selfplay_league.core.names import check_name

_KINDS = {"learner": "a learner", "entrant": "an entrant, who uploads", "bot": "a bot"}


def named(session: Session, league: LeagueRow, role: str, name: str, kind: str) -> PlayerRow:
    check_name(name, "player name")
    namesakes = session.scalars(
        select(PlayerRow).where(PlayerRow.league_id == league.id, PlayerRow.name == name)
    )
    # Before the game is described, a player with no role named may turn out to be this one.
    player = next(
        (each for each in namesakes if each.role == role or not (each.role and role)), None
    )
    found = player.kind if player else "bot" if is_bot_name(name) else kind
    if found != kind:
        raise Conflict(f"in {league.name}, {name!r} is {_KINDS[found]}; choose another player name")
    if player is None:
        player = PlayerRow(league_id=league.id, role=role, name=name, kind=kind)
        session.add(player)
    player.role = player.role or role
    session.flush()
    return player


def in_training(session: Session, league: LeagueRow, role: str | None, name: str) -> PlayerRow:
    """A player who asks for opponents. One that is new is not stored, and has no snapshots."""
    if not league.spec:
        raise Conflict(f"{league.name} has no game yet, and so no opponents")
    role = league.spec.role(role).name
    check_name(name, "player name")
    known = session.scalar(select(PlayerRow).filter_by(league_id=league.id, role=role, name=name))
    return known or PlayerRow(id=0, league_id=league.id, role=role, name=name)
