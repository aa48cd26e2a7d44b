"""The opponents that a player is due, and what it has learned of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from selfplay_api.services.leagues import leagues, snapshots
from selfplay_api.store.tables import (
    EncounterRow,
    LeagueRow,
    MarginRow,
    PlayerRow,
    RatingRow,
    SnapshotRow,
)
from selfplay_api.store.tables.leagues import NOT_SET_ASIDE
from selfplay_league.core.errors import BadInput
from selfplay_league.core.names import RANDOM_BOT
from selfplay_league.core.progress import RecentResults
from selfplay_league.core.settings import OpponentSettings
from selfplay_league.matchmaking import opponents, psro, samplers
from selfplay_league.matchmaking.opponents import LEARNER, Candidate, Weights
from selfplay_league.wire.training import DueOpponent, Encounters, Mixture

# A snapshot's share of the seats counts as at least an even share divided by this, or one win
# against a snapshot that was hardly due would sink its quality.
_SHARE_FLOOR = 10


@dataclass(frozen=True)
class Menagerie:
    """Of one role, as one player sees it."""

    candidates: list[Candidate]
    weights: Weights  # may give the learner itself a share
    population: list[int] = field(default_factory=list)  # PSRO's, if the `nash` sampler is in use
    margins: psro.Margins = field(default_factory=dict)  # among the candidates, likewise

    def frozen(self) -> Weights:
        others = {id: weight for id, weight in self.weights.items() if id != LEARNER}
        return opponents.normalised(others)

    def mirror(self, settings: OpponentSettings) -> float:
        return settings.mirror + (1 - settings.mirror) * self.weights.get(LEARNER, 0)


def of_role(
    session: Session, league: LeagueRow, player: PlayerRow, role: str, only_own: bool = False
) -> Menagerie:
    """Until there is a snapshot, the random bot stands in for an untrained one."""
    settings = league.settings.of_learner(player.name, player.tuned).opponents
    is_met = PlayerRow.id == player.id if only_own else _is_met(player, role, settings)
    candidates = _candidates(session, league, player, role, is_met)
    if not candidates:
        bot = snapshots.bot(session, league, role, RANDOM_BOT)
        return Menagerie([], {bot.id: 1})
    population: list[int] = []
    margins: psro.Margins = {}
    if "nash" in settings.shares and candidates[0].win_rate is not None:
        ids = [each.id for each in candidates]
        margins = margins_among(session, ids)
        population = psro.population(ids, player.population or [], margins, settings.at_once)
        nash = psro.equilibrium(population, margins)
        candidates = [each._replace(nash=nash.get(each.id, 0)) for each in candidates]
    plugin_weights = {int(id): weight for id, weight in (player.plugin_weights or {}).items()}
    weights = samplers.mixture(candidates, settings, plugin_weights)
    return Menagerie(candidates, weights, population, margins)


def for_training(session: Session, league: LeagueRow, player: PlayerRow) -> dict[str, Menagerie]:
    """By role, wherever the learner leaves seats to frozen snapshots."""
    mirror = league.settings.of_learner(player.name, player.tuned).opponents.mirror
    return {
        role.name: of_role(session, league, player, role.name)
        for role in leagues.spec(league).roles
        if role.name != player.role or (len(role.sides) > 1 and mirror < 1)
    }


def margins_among(session: Session, ids: Sequence[int]) -> psro.Margins:
    """Those that have been measured."""
    query = select(MarginRow).where(MarginRow.first_id.in_(ids), MarginRow.second_id.in_(ids))
    return {(row.first_id, row.second_id): row.margin for row in session.scalars(query)}


def keep_population(session: Session, player: PlayerRow, members: list[int]) -> None:
    """A snapshot that is set aside keeps its place, since PSRO takes back none that has left."""
    last = player.population or []
    is_newcomer = (SnapshotRow.player_id == player.id) & (SnapshotRow.id > max(last, default=0))
    aside = select(SnapshotRow.id).filter_by(state="active").where(~NOT_SET_ASIDE)
    absent = session.scalars(aside.where(SnapshotRow.id.in_(last) | is_newcomer)) if members else ()
    player.population = sorted({*members, *absent})


def _is_met(player: PlayerRow, role: str, settings: OpponentSettings) -> ColumnElement[bool]:
    """In its own role a player meets itself, and in another every learner. `players` adds more."""
    is_met = (PlayerRow.id == player.id) | PlayerRow.name.in_(settings.players)
    if role != player.role or "*" in settings.players:
        is_met |= PlayerRow.kind == "learner"
    return is_met


def _candidates(
    session: Session, league: LeagueRow, player: PlayerRow, role: str, is_met: ColumnElement[bool]
) -> list[Candidate]:
    encountered = (EncounterRow.snapshot_id == SnapshotRow.id) & (
        EncounterRow.player_id == player.id
    )
    query = (
        select(
            SnapshotRow.id,
            PlayerRow.name,
            PlayerRow.kind,
            RatingRow.elo,
            RatingRow.matches,
            EncounterRow,
        )
        .select_from(SnapshotRow)
        .join(PlayerRow, SnapshotRow.player)
        .join(RatingRow)
        .outerjoin(EncounterRow, encountered)
        .where(SnapshotRow.league_id == league.id, SnapshotRow.state == "active")
        .where(PlayerRow.role == role, NOT_SET_ASIDE, is_met)
        .order_by(SnapshotRow.id)
    )
    rows = session.execute(query).all()
    own_role = role == player.role
    has_wins = own_role and leagues.spec(league).role(role).competitive
    best_quality = max((row.EncounterRow.quality for row in rows if row.EncounterRow), default=0)
    learners = {row.name for row in rows if row.kind == "learner"}
    sampler_of = {name: league.settings.of_learner(name).opponents.sampler for name in learners}
    candidates = []
    for id, name, _, elo, matches, met in rows:
        win_rate = met.points / met.matches if met and met.matches else 0.5
        sampler = sampler_of.get(name)
        candidate = Candidate(
            id=id,
            player=name,
            own=own_role and name == player.name,
            win_rate=win_rate if has_wins else None,
            elo=elo if matches else None,
            quality=met.quality if met else best_quality,
            trained_by=sampler if isinstance(sampler, str) else None,
        )
        candidates.append(candidate)
    return candidates


def remember(
    session: Session,
    player: PlayerRow,
    candidates: Sequence[Candidate],
    records: Mapping[int, RecentResults],
    shares: Weights,
) -> None:
    """Take in a player's latest results against snapshots that had those shares of the seats."""
    query = select(EncounterRow).filter_by(player_id=player.id)
    rows = {row.snapshot_id: row for row in session.scalars(query)}
    for each in candidates:
        if each.id not in rows:  # which fixes the quality that it entered at
            rows[each.id] = EncounterRow(
                player_id=player.id, snapshot_id=each.id, quality=each.quality, points=0, matches=0
            )
            session.add(rows[each.id])
    for id in records.keys() & rows.keys():
        row = rows[id]
        record = records[id]
        row.points, row.matches = record.after(row.points, row.matches)
        share = max(shares.get(id, 0), 1 / len(rows) / _SHARE_FLOOR)
        row.quality = opponents.lowered_quality(
            row.quality, record.points, max(1, len(candidates)), share
        )


def forget(session: Session, player: PlayerRow) -> None:
    """A learner that starts afresh has met nobody."""
    for row in session.scalars(select(EncounterRow).filter_by(player_id=player.id)):
        row.points = row.matches = 0


def report(session: Session, league: LeagueRow, player: PlayerRow, encounters: Encounters) -> None:
    """From a trainer of the player's own."""
    records: dict[int, RecentResults] = {}
    for id, result in encounters.results:
        records[id] = records.get(id, RecentResults()).plus(result)
    known = set(session.scalars(select(SnapshotRow.id).filter_by(league_id=league.id)))
    if strangers := records.keys() - known:
        raise BadInput(f"{league.name} has no snapshot {min(strangers)}")
    now = of_role(session, league, player, player.role)
    remember(session, player, now.candidates, records, now.frozen())


def view(session: Session, league: LeagueRow, player: PlayerRow, only_own: bool) -> Mixture:
    settings = league.settings.of_learner(player.name, player.tuned).opponents
    listed = []
    mirror = 0.0
    for role in leagues.spec(league).roles:
        if role.name == player.role and len(role.sides) == 1:
            continue
        found = of_role(session, league, player, role.name, only_own)
        if role.name == player.role:
            mirror = found.mirror(settings)
        listed += _due_opponents(session, found)
    return Mixture(mirror=mirror, opponents=listed)


def _due_opponents(session: Session, menagerie: Menagerie) -> list[DueOpponent]:
    win_rates = {each.id: each.win_rate for each in menagerie.candidates}
    due = []
    for id, weight in menagerie.frozen().items():
        if weight > 0:
            ref = snapshots.ref(snapshots.find(session, id))
            win_rate = win_rates.get(id)
            due.append(DueOpponent(**dict(ref), snapshot=id, weight=weight, win_rate=win_rate))
    return due
