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
    player = _find(session, league, role, name)
    if player is None:
        own_kind = "bot" if is_bot_name(name) else kind
        player = PlayerRow(league_id=league.id, role=role, name=name, kind=own_kind)
    if player.kind != kind:
        raise Conflict(
            f"in {league.name}, {name!r} is {_KINDS[player.kind]}; choose another player name"
        )
    player.role = player.role or role
    session.add(player)
    session.flush()
    return player


def _find(session: Session, league: LeagueRow, role: str, name: str) -> PlayerRow | None:
    """Before the game is described, a player with no role named may turn out to be this one."""
    for player in session.scalars(select(PlayerRow).filter_by(league_id=league.id, name=name)):
        if player.role == role or not player.role or not role:
            return player
    return None


def in_training(session: Session, league: LeagueRow, role: str | None, name: str) -> PlayerRow:
    """A player who asks for opponents. One that is new is not stored, and has no snapshots."""
    if not league.spec:
        raise Conflict(f"{league.name} has no game yet, and so no opponents")
    role = league.spec.role(role).name
    check_name(name, "player name")
    known = session.scalar(select(PlayerRow).filter_by(league_id=league.id, role=role, name=name))
    return known or PlayerRow(id=0, league_id=league.id, role=role, name=name)
