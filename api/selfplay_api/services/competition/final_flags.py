"""What a competition's organiser should look into. The server itself acts on none of it."""

from collections import defaultdict
from collections.abc import Iterator

from sqlalchemy import select
from sqlalchemy.orm import Session, aliased

from selfplay_api.services.competition import final_field, finals
from selfplay_api.services.leagues import leagues
from selfplay_api.store.tables import LeagueRow, PlayerRow, SnapshotRow
from selfplay_league.core.libraries import GAMES_WITH_TASKS


def flags(session: Session, league: LeagueRow, role: str) -> list[str]:
    found = [*_same_weights(session, league, role), *_lost_uploads(session, league, role)]
    if league.spec and not finals.has_started(session, league):
        found += _missing_baselines(session, league)
        found += _unsealed_tasks(session, league)
    return found


def _same_weights(session: Session, league: LeagueRow, role: str) -> Iterator[str]:
    """Among all uploads, since a copy may be of an earlier entry, or of a learner's snapshot."""
    query = (
        select(SnapshotRow.name, SnapshotRow.digest, SnapshotRow.weights_digest)
        .add_columns(PlayerRow.name.label("player"), PlayerRow.kind)
        .join(SnapshotRow.player)
        .where(SnapshotRow.league_id == league.id, PlayerRow.role == role)
        .where(~SnapshotRow.is_candidate, SnapshotRow.digest.is_not(None))
        .order_by(SnapshotRow.id)
    )
    rows = session.execute(query).all()
    # Only an upload has its weights' own digest, and that holds for any file with the same bytes.
    weights_in = {row.digest: row.weights_digest for row in rows if row.weights_digest}
    alike = defaultdict(list)
    for row in rows:
        alike[weights_in.get(row.digest, row.digest)].append(row)
    for group in alike.values():
        if len({row.player for row in group}) > 1 and any(row.kind == "entrant" for row in group):
            names = ", ".join(row.name for row in group)
            yield f"{names} have the same weights, and {group[0].name} came first"


def _lost_uploads(session: Session, league: LeagueRow, role: str) -> Iterator[str]:
    """Entrants' last uploads that were rejected through no fault of the file."""
    later = aliased(SnapshotRow)
    superseded = select(later.id).where(
        later.player_id == SnapshotRow.player_id, later.number > SnapshotRow.number
    )
    query = (
        select(SnapshotRow)
        .filter_by(league_id=league.id, state="rejected", upload_key=None, is_candidate=False)
        .where(~superseded.exists())
        .join(PlayerRow)
        .filter_by(role=role, kind="entrant")
        .order_by(SnapshotRow.id)
    )
    for each in session.scalars(query):
        yield (
            f"{each.name} was rejected through no fault of its file ({each.reason}); "
            f"{each.player.name} can send it again only before the deadline"
        )


def _missing_baselines(session: Session, league: LeagueRow) -> Iterator[str]:
    roles = leagues.spec(league).roles
    found = {name for role in roles for name in final_field.baselines(session, league, role.name)}
    for name in league.settings.competition.baselines:
        if name not in found:
            yield f"competition.baselines has {name!r}, which names no snapshot that can play"


def _unsealed_tasks(session: Session, league: LeagueRow) -> Iterator[str]:
    if league.game in GAMES_WITH_TASKS and not finals.competition(session, league).tasks:
        yield (
            "the final will only vary the amounts in the league's held-out tasks; "
            "`selfplay final tasks` gives it tasks of its own"
        )
