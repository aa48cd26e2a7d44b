"""A snapshot's life: pending, then active or rejected, and perhaps retired."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from selfplay_api.services.jobs import queueing
from selfplay_api.services.leagues import leagues
from selfplay_api.services.operations import files
from selfplay_api.services.rating import fits, ratings
from selfplay_api.store.paging import Window
from selfplay_api.store.tables import JobRow, LeagueRow, MarginRow, PlayerRow, SnapshotRow
from selfplay_league.core.errors import BadInput, Conflict, NotFound
from selfplay_league.core.names import unknown
from selfplay_league.core.progress import Budget
from selfplay_league.matchmaking.retention import to_retire
from selfplay_league.matchmaking.samplers import equilibrium
from selfplay_league.wire.leagues import IN_PLAY, Page, Snapshot
from selfplay_league.wire.work import SnapshotRef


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


def activate(session: Session, snapshot: SnapshotRow) -> None:
    """Put it on the leaderboard, queue its placement matches, and apply the retention rule."""
    league, player = snapshot.league, snapshot.player
    snapshot.state = "active"
    ratings.enter(session, snapshot)
    session.flush()
    rules, own = league.settings.retention, {each.number: each for each in active(session, player)}
    needed = _in_nash_mixture(session, league, own) if rules.keep_nash else ()
    for number in to_retire(list(own), needed, rules):
        retire(session, own[number], "by the league's [retention]")
    place(session, snapshot)


def _in_nash_mixture(session: Session, league: LeagueRow, own: dict[int, SnapshotRow]) -> list[int]:
    """By the ratings' analysis or by PSRO's. One that neither has judged yet may still be."""
    player, ids = next(iter(own.values())).player, [each.id for each in own.values()]
    nash = fits.analysis(session, league, player.role).nash
    rows = session.scalars(select(MarginRow).where(MarginRow.first_id.in_(ids)))
    margins = {(row.first_id, row.second_id): row.margin for row in rows}
    psro = equilibrium(player.population, margins) if player.population else {}
    return [n for n, each in own.items() if nash.get(each.name, 1) > 1e-3 or each.id in psro]


def place(session: Session, snapshot: SnapshotRow) -> None:
    league, role = snapshot.league, snapshot.player.role
    if len(ratings.contenders(session, league, role)) > 1:
        rating = league.settings.rating
        # Where contenders do not meet, a snapshot is in only one of a round's two matches.
        in_all = leagues.spec(league).role(role).competitive and rating.mode == "pvp"
        budget = Budget(matches=rating.placement_matches * (1 if in_all else 2))
        queueing.enqueue(session, league, "evaluate", role=role, snapshot=snapshot, budget=budget)


def reject(snapshot: SnapshotRow, reason: str, file_at_fault: bool = True) -> None:
    """A file that was not itself at fault may be posted again, as a new snapshot."""
    snapshot.state, snapshot.reason, snapshot.keeps_files = "rejected", reason, False
    if not file_at_fault:
        snapshot.upload_key = None


def retire(session: Session, snapshot: SnapshotRow, reason: str) -> None:
    """It is drawn for no new match. Jobs that hold it go on, and their results count."""
    if snapshot.state == "retired":
        return
    if snapshot.player.kind == "bot":
        raise Conflict(f"{snapshot.name} is a bot, which anchors the ratings and stays")
    if snapshot.state != "active":
        raise Conflict(f"{snapshot.name} is {snapshot.state}; only active snapshots retire")
    snapshot.state, snapshot.reason = "retired", reason
    snapshot.keeps_files = not snapshot.league.settings.retention.delete_files
    files.touch(session, snapshot.digest, snapshot.upload)
    fits.outdate(session, snapshot.league_id, snapshot.player.role)


def active(session: Session, player: PlayerRow) -> list[SnapshotRow]:
    """The player's active snapshots, oldest first."""
    query = select(SnapshotRow).filter_by(player_id=player.id, state="active")
    return list(session.scalars(query.order_by(SnapshotRow.number)))


def newest(session: Session, player: PlayerRow) -> SnapshotRow | None:
    """Of those that are pending or active."""
    query = select(SnapshotRow).filter_by(player_id=player.id).where(SnapshotRow.state.in_(IN_PLAY))
    return session.scalar(query.order_by(SnapshotRow.number.desc()).limit(1))


def bot(session: Session, league: LeagueRow, role: str, name: str) -> SnapshotRow:
    query = select(SnapshotRow).filter_by(league_id=league.id, name=name)
    return session.scalars(query.join(PlayerRow).where(PlayerRow.role == role)).one()


def named(session: Session, league: LeagueRow, role: str, name: str) -> SnapshotRow:
    """By a name like `main@12`. A player's name stands for its newest snapshot."""
    query = select(SnapshotRow).filter_by(league_id=league.id).join(PlayerRow).filter_by(role=role)
    matching = (SnapshotRow.name == name) | (PlayerRow.name == name)
    in_play = SnapshotRow.state.in_(IN_PLAY)
    best = query.where(matching).order_by(in_play.desc(), SnapshotRow.id.desc()).limit(1)
    found = session.scalar(best) if name.isprintable() else None
    if not found:
        raise NotFound(
            unknown("snapshot", name, session.scalars(query.with_only_columns(SnapshotRow.name)))
        )
    if found.name != name and found.state not in IN_PLAY:
        raise NotFound(f"{name} has no active snapshot: {view(found).fate}")
    return found


def check_playable(snapshot: SnapshotRow) -> None:
    if snapshot.player.kind != "bot" and not (snapshot.digest and snapshot.keeps_files):
        raise BadInput(f"{snapshot.name} is {snapshot.state}, and has no checkpoint to play")


def held_by(job: JobRow, snapshot: SnapshotRow) -> SnapshotRef:
    """For a job that goes on with it to the end, even if it is retired meanwhile."""
    if snapshot.id not in (job.snapshot_id, *job.held) or snapshot.state == "rejected":
        check_playable(snapshot)
        job.held = [*job.held, snapshot.id]
    return ref(snapshot)


def find(session: Session, id: int) -> SnapshotRow:
    snapshot = session.get(SnapshotRow, id)
    if snapshot is None:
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
    }
    return Snapshot.model_validate(fields | names)
