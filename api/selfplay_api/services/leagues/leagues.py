"""Finding and locking leagues."""

from typing import Any

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from selfplay_api.services.rating import fits
from selfplay_api.store.paging import Window
from selfplay_api.store.tables import LeagueRow
from selfplay_league.core.curriculum import built_in_curriculum
from selfplay_league.core.errors import BadInput, Conflict, NotFound
from selfplay_league.core.names import check_name, unknown
from selfplay_league.core.settings import LeagueSettings
from selfplay_league.core.spec import GameSpec
from selfplay_league.wire.leagues import League, Page

# A deleted league's rows stay until they are purged. Only a lookup by name cannot find them.
EXISTS = LeagueRow.deleted_at.is_(None)
_DELETED_IDS = select(LeagueRow.id).where(~EXISTS)


def is_kept(league_id: InstrumentedAttribute[int]) -> ColumnElement[bool]:
    """For a query over the rows of all leagues."""
    return league_id.not_in(_DELETED_IDS)


def find(session: Session, name: str) -> LeagueRow:
    check_name(name, "league name")
    league = session.scalar(select(LeagueRow).where(LeagueRow.name == name))
    if league is None:
        names = session.scalars(select(LeagueRow.name).where(EXISTS))
        raise NotFound(unknown("league", name, names))
    return league


def get(session: Session, id: int) -> LeagueRow:
    """For work that found the league in an earlier transaction."""
    return _unless_deleted(session.get(LeagueRow, id))


def _unless_deleted(league: LeagueRow | None) -> LeagueRow:
    if league is None or league.deleted_at:
        raise NotFound("the league has just been deleted")
    return league


def find_public(session: Session, name: str) -> LeagueRow | None:
    """Says nothing of whether a private league exists."""
    check_name(name, "league name")
    return session.scalar(select(LeagueRow).filter_by(name=name, public=True))


def lock(session: Session, id: int) -> LeagueRow:
    """Take the league's lock until the transaction ends. Read its other rows only afterwards."""
    # FOR NO KEY UPDATE, which leaves rows that refer to the league free to be inserted.
    lock_mode = {"key_share": True}
    league = session.get(LeagueRow, id, with_for_update=lock_mode, populate_existing=True)
    return _unless_deleted(league)


def lock_named(session: Session, name: str) -> LeagueRow:
    return lock(session, find(session, name).id)


def lock_usable(session: Session, name: str) -> LeagueRow:
    league = lock_named(session, name)
    if not league.game:
        raise Conflict(f"{name} has no game to play; it rates results that are imported")
    if league.state == "rejected":
        raise Conflict(f"the league {name!r} was rejected: {league.reason}")
    return league


def spec(league: LeagueRow) -> GameSpec:
    """For jobs that are being claimed, which happens only once the game is described."""
    assert league.spec is not None
    return league.spec


def embedding(league: LeagueRow) -> str:
    curriculum = league.curricula[-1] if league.curricula else built_in_curriculum(league.game)
    return curriculum.embedding


def for_order(
    league: LeagueRow, curriculum: int | None = None, settings: LeagueSettings | None = None
) -> dict[str, Any]:
    """The fields that every order has, with the newest curriculum unless another is named."""
    version = len(league.curricula) if curriculum is None else curriculum
    return {
        "game": league.game,
        "options": league.options,
        "plugin": league.plugin,
        "spec": league.spec,
        "settings": settings or league.settings,
        "curriculum": league.curricula[version - 1].digest if version else None,
        "curriculum_version": version,
    }


def roles(session: Session, league: LeagueRow) -> list[str]:
    return [role.name for role in league.spec.roles] if league.spec else fits.roles(session, league)


def role_name(session: Session, league: LeagueRow, role: str | None) -> str:
    """Until the game is described, or a result imported, a role is taken on trust."""
    if league.spec:
        return league.spec.role(role).name
    known = [] if league.game else fits.roles(session, league)
    # Release 0.1.0 stored rows with a blank role beside named ones. No name picks those.
    if not role and len(known) > 1 and "" not in known:
        raise BadInput(
            f"{league.name} has the roles {', '.join(known)}; name one as `role`, or with --role"
        )
    if role and known and role not in known:
        raise BadInput(unknown("role", role, filter(None, known)))
    return role or min(known, default="")


def page(session: Session, window: Window) -> Page[League]:
    return window.by_key(session, select(LeagueRow).where(EXISTS), LeagueRow.id, view)


def view(league: LeagueRow) -> League:
    return League.model_validate(league, from_attributes=True)
