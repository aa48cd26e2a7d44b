"""The uploads, replays and time that an entrant has left."""

from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.store.columns import now
from selfplay_api.store.tables import JobRow, LeagueRow, PlayerRow, SnapshotRow, TokenRow
from selfplay_league.core.errors import Throttled
from selfplay_league.wire.entrants import Allowance

DAILY_REPLAYS = 20
_DAY = 86_400


class Quota(NamedTuple):
    left: int
    wait: float  # seconds until there is one more, if none is left


def of_entrant(session: Session, league: LeagueRow, player: str, asker: TokenRow) -> Allowance:
    """Uploads are counted by token, so an admin is shown those of the player's newest."""
    theirs = select(TokenRow).filter_by(
        scope="submit", league=league.name, player=player, revoked_at=None
    )
    newest = theirs.order_by(TokenRow.id.desc()).limit(1)
    token = asker if asker.scope == "submit" else session.scalar(newest)
    quota = uploads(session, token) if token else None
    moment = session.scalars(select(now())).one()
    deadline = league.settings.competition.deadline
    return Allowance.model_validate(
        {
            "league": league.name,
            "player": player,
            "daily_uploads": token.daily_uploads if token else None,
            "uploads_left": quota.left if quota else None,
            "next_upload_at": moment + quota.wait if quota and not quota.left else None,
            "replays_left": replays(session, league, player).left,
            "deadline": deadline,
            "seconds_left": max(0, deadline.timestamp() - moment) if deadline else None,
        }
    )


def uploads(session: Session, token: TokenRow) -> Quota | None:
    """None for an admin, who has no limit."""
    if token.daily_uploads is None:
        return None
    ages = select(now() - SnapshotRow.created_at).where(
        SnapshotRow.token_id == token.id, SnapshotRow.created_at > now() - _DAY
    )
    return _quota(token.daily_uploads, sorted(session.scalars(ages)))


def replays(session: Session, league: LeagueRow, player: str) -> Quota:
    """One that failed or was cancelled is not counted."""
    ages = (
        select(now() - JobRow.created_at)
        .select_from(JobRow)
        .join(JobRow.player)
        .where(PlayerRow.league_id == league.id, PlayerRow.name == player)
        .where(JobRow.kind == "replay", JobRow.created_at > now() - _DAY)
        .where(JobRow.state.not_in(("failed", "cancelled")))
    )
    return _quota(DAILY_REPLAYS, sorted(session.scalars(ages)))


def _quota(daily: int, ages: list[float]) -> Quota:
    """`ages` are in seconds, of the uses in the last day, newest first."""
    if len(ages) < daily:
        return Quota(daily - len(ages), wait=0)
    return Quota(0, wait=_DAY - ages[daily - 1])


def require_left(quota: Quota | None, what: str) -> None:
    if quota and not quota.left:
        raise Throttled(
            f"{what} a day is used; the next is allowed in {quota.wait / 3600:.1f} hours",
            quota.wait,
        )
