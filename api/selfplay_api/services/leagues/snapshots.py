"""A snapshot's life: pending, then active or rejected, and perhaps retired.

In any state it may be set aside for a time. It then plays no matches, and loses nothing.
"""

from collections.abc import Iterable

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from selfplay_api.services.leagues import leagues
from selfplay_api.services.operations import files
from selfplay_api.services.rating import fits, ratings
from selfplay_api.store.columns import now
from selfplay_api.store.paging import Window
from selfplay_api.store.tables import JobRow, LeagueRow, PlayerRow, SnapshotRow
from selfplay_api.store.tables.leagues import NOT_SET_ASIDE
from selfplay_league.core.errors import BadInput, Conflict, NotFound
from selfplay_league.core.names import BEST, RANDOM_BOT, unknown
from selfplay_league.core.plays import SAMPLING
from selfplay_league.wire.leagues import IN_PLAY, Page, Snapshot
from selfplay_league.wire.work import SnapshotRef

BY_RETENTION = "by the league's [retention]"

_FIRST_REST_SECONDS = 300


def add(session: Session, league: LeagueRow, player: PlayerRow, **columns: object) -> SnapshotRow:
    """The player's next snapshot, pending."""
    last = session.scalar(select(func.max(SnapshotRow.number)).filter_by(player_id=player.id))
    number = (last or 0) + 1
    name = player.name if player.kind in ("bot", "attacker") else f"{player.name}@{number}"
    snapshot = SnapshotRow(
        league=league, player=player, number=number, name=name, state="pending", **columns
    )
    session.add(snapshot)
    session.flush()
    return snapshot


def reject(snapshot: SnapshotRow, reason: str, file_at_fault: bool = True) -> None:
    snapshot.state = "rejected"
    snapshot.reason = reason
    snapshot.keeps_files = snapshot.finalist  # a baseline may fail its learner's gate later
    if not file_at_fault:
        excuse(snapshot)


def excuse(rejected: SnapshotRow) -> None:
    """Its file may be posted again, as a new snapshot, and it uses none of its sender's quota."""
    rejected.upload_key = None
    rejected.token_id = None


def retire(session: Session, snapshot: SnapshotRow, reason: str) -> None:
    """It is drawn for no new match. Jobs that hold it go on, and their results count."""
    if snapshot.state == "retired":
        return
    if snapshot.player.kind == "bot":
        raise Conflict(f"{snapshot.name} is a bot, which anchors the ratings and stays")
    if snapshot.state != "active":
        raise Conflict(f"{snapshot.name} is {snapshot.state}; only active snapshots retire")
    snapshot.state = "retired"
    snapshot.reason = reason
    snapshot.keeps_files = outlasts_retirement(snapshot)
    files.touch(session, snapshot.digest, snapshot.upload)
    fits.outdate(session, snapshot.league_id, snapshot.player.role)


def outlasts_retirement(snapshot: SnapshotRow) -> bool:
    """Whether its files are kept once it is retired."""
    needed_in_a_final = snapshot.chosen or snapshot.finalist
    return needed_in_a_final or not snapshot.league.settings.retention.delete_files


def forget_faults(snapshot: SnapshotRow) -> None:
    snapshot.fault = None
    snapshot.back_at = None
    snapshot.rests = 0


def set_aside(snapshot: SnapshotRow, fault: str) -> None:
    """For a rest that doubles each time, so one that can never play costs ever fewer attempts."""
    if not snapshot.fault:  # another job may have met the same fault
        snapshot.fault = fault
        snapshot.back_at = now() + _FIRST_REST_SECONDS * 2.0**snapshot.rests
        snapshot.rests += 1


def why_set_aside(snapshot: SnapshotRow) -> str | None:
    if snapshot.state == "rejected":
        return None
    return f"its stored file {snapshot.damage}" if snapshot.damage else snapshot.fault


def active(session: Session, player: PlayerRow) -> list[SnapshotRow]:
    """The player's active snapshots, oldest first."""
    query = select(SnapshotRow).filter_by(player_id=player.id, state="active")
    return list(session.scalars(query.order_by(SnapshotRow.number)))


def newest_playable(session: Session, player: PlayerRow) -> SnapshotRow | None:
    """Of those that are active."""
    query = select(SnapshotRow).filter_by(player_id=player.id, state="active").where(NOT_SET_ASIDE)
    return session.scalar(query.order_by(SnapshotRow.number.desc()).limit(1))


def newest(session: Session, player: PlayerRow) -> SnapshotRow | None:
    """Of those that are pending or active."""
    query = select(SnapshotRow).filter_by(player_id=player.id).where(SnapshotRow.state.in_(IN_PLAY))
    return session.scalar(query.order_by(SnapshotRow.number.desc()).limit(1))


def bot(session: Session, league: LeagueRow, role: str, name: str) -> SnapshotRow:
    query = select(SnapshotRow).filter_by(league_id=league.id, name=name)
    return session.scalars(query.join(PlayerRow).where(PlayerRow.role == role)).one()


def random_bots(session: Session, league: LeagueRow) -> dict[str, int]:
    """The id of each role's random bot."""
    roles = leagues.spec(league).roles
    return {role.name: bot(session, league, role.name, RANDOM_BOT).id for role in roles}


def named(session: Session, league: LeagueRow, role: str, name: str) -> SnapshotRow:
    """By its own name, by its player's, or as `best`."""
    namesake = select(PlayerRow.id).filter_by(league_id=league.id, role=role, name=BEST)
    if name != BEST or session.scalar(namesake):
        return by_player_or_number(session, league, role, name)
    leader = ratings.leader(session, league, role)
    if leader is None:
        in_role = f" as {role}" if role else ""
        raise NotFound(
            f"`{BEST}` names the first learned or uploaded snapshot on the leaderboard, and "
            f"{league.name} has none there{in_role}"
        )
    return leader


def by_player_or_number(session: Session, league: LeagueRow, role: str, name: str) -> SnapshotRow:
    """By a name like `main@12`. A player's name stands for its newest snapshot."""
    query = select(SnapshotRow).filter_by(league_id=league.id).join(PlayerRow).filter_by(role=role)
    matching = (SnapshotRow.name == name) | (PlayerRow.name == name)
    in_play = SnapshotRow.state.in_(IN_PLAY)
    awaits_gate = SnapshotRow.is_candidate & (SnapshotRow.state == "retired")
    order = (in_play.desc(), awaits_gate.desc(), SnapshotRow.id.desc())
    first = query.where(matching).order_by(*order).limit(1)
    found = session.scalar(first) if name.isprintable() else None
    if not found:
        names = session.scalars(query.with_only_columns(SnapshotRow.name))
        raise NotFound(unknown("snapshot", name, names))
    is_usable = found.state in IN_PLAY or (found.is_candidate and found.state == "retired")
    if found.name != name and not is_usable:
        raise NotFound(f"{name} has no active snapshot: {view(found).fate}")
    return found


def check_names(session: Session, league: LeagueRow, role: str, names: Iterable[str]) -> None:
    """Until the game is described, names are taken on trust."""
    if league.spec:
        for name in names:
            named(session, league, role, name)


def check_not_rejected(snapshot: SnapshotRow) -> None:
    if snapshot.state == "rejected":
        raise BadInput(f"{snapshot.name} was rejected: {snapshot.reason}")


def check_not_set_aside(snapshot: SnapshotRow) -> None:
    if why := why_set_aside(snapshot):
        raise BadInput(f"{snapshot.name} is set aside: {why}")


def check_playable(snapshot: SnapshotRow) -> None:
    if snapshot.player.kind != "bot" and not (snapshot.digest and snapshot.keeps_files):
        raise BadInput(f"{snapshot.name} is {snapshot.state}, and has no checkpoint to play")
    check_not_set_aside(snapshot)


def held_by(job: JobRow, snapshot: SnapshotRow) -> SnapshotRef:
    """For a job that goes on with it to the end, even if it is retired meanwhile."""
    if snapshot.id not in (job.subject_id, *job.held) or snapshot.state == "rejected":
        check_playable(snapshot)
        job.held = [*job.held, snapshot.id]
    return ref(snapshot)


def find(session: Session, id: int) -> SnapshotRow:
    snapshot = session.get(SnapshotRow, id)
    if snapshot is None or snapshot.league.deleted_at:
        raise NotFound(f"there is no snapshot {id}")
    return snapshot


def lock(session: Session, id: int) -> SnapshotRow:
    snapshot = find(session, id)
    leagues.lock(session, snapshot.league_id)
    session.refresh(snapshot)
    return snapshot


def checkpoint_digest(snapshot: SnapshotRow) -> str:
    if snapshot.player.kind == "bot":
        raise NotFound(f"{snapshot.name} is a bot, and has no checkpoint")
    if snapshot.player.kind == "imported":
        raise NotFound(f"{snapshot.name} played elsewhere, and has no checkpoint here")
    if snapshot.state == "pending":
        raise Conflict(f"{snapshot.name} is pending; a worker has yet to write its checkpoint")
    if not (snapshot.digest and snapshot.keeps_files):
        raise NotFound(f"{snapshot.name} was {snapshot.state}, and its checkpoint is not kept")
    return snapshot.digest


def page(session: Session, league: LeagueRow, player: str | None, window: Window) -> Page[Snapshot]:
    query = select(SnapshotRow).filter_by(league_id=league.id)
    if player:
        query = query.join(PlayerRow).where(PlayerRow.name == player)
    return window.by_key(session, query, SnapshotRow.id, view)


def ref(snapshot: SnapshotRow) -> SnapshotRef:
    return SnapshotRef(
        id=snapshot.id, name=snapshot.name, role=snapshot.player.role, digest=snapshot.digest
    )


def view(snapshot: SnapshotRow) -> Snapshot:
    fields = {name: getattr(snapshot, name, None) for name in Snapshot.model_fields}
    player = snapshot.player
    names = {
        "league": snapshot.league.name,
        "player": player.name,
        "role": player.role or None,
        "parent": snapshot.parent_id,
        "plays": None if snapshot.plays == SAMPLING else snapshot.plays,
        "set_aside": why_set_aside(snapshot),
        "reason": snapshot.reason or why_set_aside(snapshot),
    }
    return Snapshot.model_validate(fields | names)
