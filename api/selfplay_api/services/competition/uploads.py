"""From an uploaded file to a pending snapshot, whose admit job a worker will take."""

from typing import NamedTuple

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from selfplay_api.services.competition import allowance, deadline
from selfplay_api.services.jobs import generations
from selfplay_api.services.jobs.kinds import admit
from selfplay_api.services.leagues import leagues, players, snapshots
from selfplay_api.services.operations import files, tokens
from selfplay_api.store.storage import Storage
from selfplay_api.store.tables import LeagueRow, PlayerRow, SnapshotRow, TokenRow
from selfplay_league.checkpoints.folder import Draft, digest_of
from selfplay_league.checkpoints.uploads.options import UploadOptions
from selfplay_league.core.errors import BadInput
from selfplay_league.wire.leagues import Snapshot

_HUGE = 2**62  # a caller may declare any size, and the database's integers have 64 bits


class Sender(NamedTuple):
    league: str
    player: str
    role: str | None
    token: TokenRow
    again: bool = False
    is_candidate: bool = False
    arrived_at: float | None = None
    """When the last of its file came, or its headers while only they have."""
    kept_waiting: float = 0
    """The seconds for which its file went unread, while its headers were checked."""


def check_headers(storage: Storage, sender: Sender, sizes: range | None) -> None:
    """Raise what `accept` would, so that no file is read only to be refused.

    Sending a file again uses no quota, so one of these `sizes` that could be a repeat goes on.
    """
    with storage.database.read() as session:  # before any wait for the league's lock
        sender = sender._replace(arrived_at=deadline.clock(session))
    with storage.database.write() as session:
        league, entrant = _entrant(session, sender)
        deadline.check_open_or_mending(session, league, entrant, sender.arrived_at)
        if sizes and not _could_be_repeat(session, entrant, sizes):
            _check_quota(session, sender.token)
        session.rollback()


def _check_key(storage: Storage, sender: Sender, key: str) -> None:
    """Raise what `accept` would, so that no file is stored only to be refused."""
    with storage.database.write() as session:
        league, entrant = _entrant(session, sender)
        deadline.check_open_or_mending(session, league, entrant, sender.arrived_at)
        if not _sent_before(session, entrant, key, sender.again):
            deadline.check_open(session, league, entrant.name, sender.arrived_at)
            _check_quota(session, sender.token)
        session.rollback()


def accept(
    storage: Storage, sender: Sender, options: UploadOptions, file: Draft, normaliser: Draft
) -> Snapshot:
    """The same files and options from the same player give the same snapshot."""
    with deadline.arrival(storage.database, sender.league, sender.kept_waiting) as arrived_at:
        return _accept(storage, sender._replace(arrived_at=arrived_at), options, file, normaliser)


def _accept(
    storage: Storage, sender: Sender, options: UploadOptions, file: Draft, normaliser: Draft
) -> Snapshot:
    if normaliser.size:
        options = options.model_copy(update={"normaliser": normaliser.digest})
    elif options.normaliser_file:
        raise BadInput("send the normaliser itself, as the multipart field `normaliser`")
    key = digest_of(f"{file.digest} {options.model_dump_json(exclude_none=True)}".encode())
    if sender.is_candidate:  # the same file may also be sent as an entry
        key = f"candidate {key}"
    _check_key(storage, sender, key)
    with storage.database.read() as session:
        league = leagues.find(session, sender.league)
    newer_needs = generations.needs_of_upload(file, league)
    files.store(storage, file)
    if normaliser.size:
        files.store(storage, normaliser)

    with storage.database.write() as session:
        league, entrant = _entrant(session, sender)
        tokens.require_unrevoked(session, sender.token, hold=True)
        if known := _sent_before(session, entrant, key, sender.again):
            admit.rewrite_if_damaged(session, known, newer_needs)
            return snapshots.view(known)
        deadline.check_open(session, league, entrant.name, sender.arrived_at)
        _check_quota(session, sender.token)
        files.take_up(session, *(each.digest for each in (file, normaliser) if each.size))
        snapshot = snapshots.add(
            session,
            league,
            entrant,
            token_id=sender.token.id,
            upload=file.digest,
            upload_bytes=file.size + normaliser.size,
            upload_options=options,
            upload_key=key,
            is_candidate=sender.is_candidate,
        )
        admit.check_upload(session, snapshot, newer_needs)
        return snapshots.view(snapshot)


def _entrant(session: Session, sender: Sender) -> tuple[LeagueRow, PlayerRow]:
    league = leagues.lock_usable(session, sender.league)
    role = leagues.role_name(session, league, sender.role)
    return league, players.named(session, league, role, sender.player, "entrant")


def _could_be_repeat(session: Session, entrant: PlayerRow, sizes: range) -> bool:
    size = SnapshotRow.upload_bytes
    earlier = select(SnapshotRow.id).where(
        SnapshotRow.player_id == entrant.id,
        SnapshotRow.upload_key.is_not(None),
        or_(size.is_(None), size.between(min(sizes.start, _HUGE), min(sizes[-1], _HUGE))),
    )
    return session.scalar(earlier.limit(1)) is not None


def _sent_before(session: Session, entrant: PlayerRow, key: str, again: bool) -> SnapshotRow | None:
    """With `again`, a snapshot that is retired or no longer the newest gives up its key."""
    known = session.scalar(select(SnapshotRow).filter_by(player_id=entrant.id, upload_key=key))
    if known and known.state == "rejected" and admit.may_be_misjudged(session, known):
        snapshots.excuse(known)
        session.flush()
        return None
    if not (known and again) or known.state == "rejected":
        return known
    if known is snapshots.newest(session, entrant):
        return known
    known.upload_key = None
    session.flush()
    return None


def _check_quota(session: Session, token: TokenRow) -> None:
    quota = allowance.uploads(session, token)
    allowance.require_left(quota, f"this token's quota of {token.daily_uploads} uploads")
