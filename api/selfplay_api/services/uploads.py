"""From a stored upload to a pending snapshot."""

from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.services import leagues, players, queueing, snapshots
from selfplay_api.store.columns import now
from selfplay_api.store.tables import PlayerRow, SnapshotRow, TokenRow
from selfplay_league.checkpoints.folder import digest_of
from selfplay_league.checkpoints.uploads.options import UploadOptions
from selfplay_league.errors import Throttled

_DAY = 86_400


class Sent(NamedTuple):
    digest: str
    options: UploadOptions

    @property
    def key(self) -> str:
        return digest_of(
            f"{self.digest} {self.options.model_dump_json(exclude_none=True)}".encode()
        )


def check(
    session: Session,
    league: str,
    player: str,
    role: str | None,
    token: TokenRow,
    upload: Sent | None,
) -> None:
    """Raise what `accept` would, so that no file is read or stored only to be refused.

    The quota waits for the file's digest, since sending a file again uses none of it.
    """
    if upload:
        accept(session, league, player, role, token, upload)
    else:
        _entrant(session, league, player, role)
    session.rollback()


def accept(
    session: Session, league: str, player: str, role: str | None, token: TokenRow, upload: Sent
) -> SnapshotRow:
    """The same file and options from the same player give the same snapshot."""
    entrant = _entrant(session, league, player, role)
    if known := session.scalar(
        select(SnapshotRow).filter_by(player_id=entrant.id, upload_key=upload.key)
    ):
        return known
    _check_quota(session, token)
    row = leagues.lock(session, entrant.league_id)
    sent = {"upload": upload.digest, "upload_options": upload.options, "upload_key": upload.key}
    snapshot = snapshots.add(session, row, entrant, token_id=token.id, **sent)
    queueing.enqueue(session, row, "admit", role=entrant.role, player=entrant, snapshot=snapshot)
    return snapshot


def _entrant(session: Session, league: str, player: str, role: str | None) -> PlayerRow:
    row = leagues.lock_usable(session, league)
    return players.named(session, row, leagues.role_name(session, row, role), player, "entrant")


def _check_quota(session: Session, token: TokenRow) -> None:
    if token.daily_uploads is None:
        return
    wait = session.scalar(
        select(SnapshotRow.created_at + _DAY - now())
        .where(SnapshotRow.token_id == token.id)
        .order_by(SnapshotRow.created_at.desc())
        .offset(token.daily_uploads - 1)
        .limit(1)
    )
    if wait is not None and wait > 0:
        raise Throttled(
            f"this token's quota of {token.daily_uploads} uploads a day is used; "
            f"the next is allowed in {wait / 3600:.1f} hours",
            wait,
        )
