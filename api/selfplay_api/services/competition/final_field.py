"""Who plays in a final: each entrant's one entry, the baselines, and partners for other seats."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.services.competition import deadline, finals
from selfplay_api.services.leagues import leagues, snapshots
from selfplay_api.store.tables import LeagueRow, PlayerRow, SnapshotRow
from selfplay_league.core.errors import BadInput, Conflict, NotFound
from selfplay_league.core.finals import Finalist, FinalRules
from selfplay_league.core.names import RANDOM_BOT
from selfplay_league.core.plays import SAMPLING
from selfplay_league.core.settings import MOST_FINAL_MATCHES
from selfplay_league.core.spec import RoleSpec
from selfplay_league.matchmaking.lineups import roles_with_partners

_MATCHES_AN_ENTRANT = 1000
# Not the gate's candidates, nor the variants that an admin has made of other snapshots.
_ENTERED = select(SnapshotRow).filter_by(is_candidate=False, parent_id=None)


def choose(session: Session, name: str, player: str, role: str | None, id: int | None) -> None:
    """The choice stands through later uploads. With no `id`, the player has none."""
    league = leagues.lock_usable(session, name)
    deadline.check_open(session, league, player)
    own = _ENTERED.filter_by(league_id=league.id).join(PlayerRow)
    own = own.where(PlayerRow.name == player, PlayerRow.kind == "entrant")
    choice = None
    if id is None:
        role = leagues.role_name(session, league, role)
    else:
        choice = session.scalar(own.where(SnapshotRow.id == id))
        if choice is None or (role and role != choice.player.role):
            raise NotFound(f"{player} has no upload with the id {id} in {name}")
        if choice.state != "pending" and not _is_good(choice):
            raise Conflict(f"{snapshots.view(choice).fate}, so it cannot be entered")
        role = choice.player.role
    for earlier in session.scalars(own.filter_by(role=role).where(SnapshotRow.chosen)).all():
        earlier.chosen = False
        if earlier.state == "retired" and earlier is not choice:
            earlier.keeps_files = snapshots.outlasts_retirement(earlier)
    if choice:
        choice.chosen = True


def _is_good(snapshot: SnapshotRow) -> bool:
    """One that only made room for newer ones may still be chosen."""
    made_room = snapshot.state == "retired" and snapshot.reason == snapshots.BY_RETENTION
    return snapshot.state == "active" or (made_room and snapshot.keeps_files)


def entries(session: Session, league: LeagueRow, role: str) -> list[SnapshotRow]:
    """Each entrant's choice, or else its newest active upload."""
    of_baselines = {name.partition("@")[0] for name in league.settings.competition.baselines}
    query = _ENTERED.filter_by(league_id=league.id)
    query = query.where((SnapshotRow.state == "active") | SnapshotRow.chosen)
    query = query.join(PlayerRow).filter_by(role=role, kind="entrant")
    best_last = session.scalars(query.order_by(SnapshotRow.chosen, SnapshotRow.number))
    by_player = {each.player.name: each for each in best_last if _is_good(each)}
    return [by_player[name] for name in sorted(by_player.keys() - of_baselines)]


def baselines(session: Session, league: LeagueRow, role: str) -> dict[str, SnapshotRow]:
    """By their names in the settings, those that the role has and that can play."""
    found = {}
    for name in league.settings.competition.baselines:
        try:
            # Not as `best`, which would take the leading entrant's place away.
            snapshot = snapshots.by_player_or_number(session, league, role, name)
        except (BadInput, NotFound):
            continue
        if snapshot.player.kind == "bot" or (snapshot.digest and snapshot.keeps_files):
            found[name] = snapshot
    return found


def finalists(session: Session, league: LeagueRow, role: RoleSpec) -> list[Finalist]:
    """As they stand now. A disqualified entrant's entry is listed, in case it is reinstated."""
    parts = [(each, "entrant") for each in entries(session, league, role.name)]
    parts += [(each, "baseline") for each in baselines(session, league, role.name).values()]
    for other in roles_with_partners(leagues.spec(league), role):
        partners = [
            *entries(session, league, other.name),
            *baselines(session, league, other.name).values(),
            snapshots.bot(session, league, other.name, RANDOM_BOT),
        ]
        parts += [(each, "partner") for each in partners]
    disqualified = finals.competition(session, league).disqualified
    found: dict[int, Finalist] = {}
    for snapshot, part in parts:
        fields = {
            "snapshot": snapshot.id,
            "name": snapshot.name,
            "player": snapshot.player.name,
            "role": snapshot.player.role,
            "digest": snapshot.digest,
            "steps": snapshot.steps,
            "plays": None if snapshot.plays == SAMPLING else snapshot.plays,
            "part": part,
            "out": "disqualified" if snapshot.player.name in disqualified else None,
        }
        found.setdefault(snapshot.id, Finalist.model_validate(fields))
    return list(found.values())


def rules(league: LeagueRow, entrants: int) -> FinalRules:
    competition = league.settings.competition
    assert competition.deadline is not None
    return FinalRules(
        deadline=competition.deadline,
        measure=league.settings.rating.measure,
        mode=league.settings.rating.mode,
        prizes=competition.prizes,
        confidence=competition.confidence,
        budget=competition.matches or min(_MATCHES_AN_ENTRANT * entrants, MOST_FINAL_MATCHES),
    )
