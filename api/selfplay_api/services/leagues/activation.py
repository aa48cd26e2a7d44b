"""What follows when a snapshot becomes active."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.services.jobs.kinds import evaluate
from selfplay_api.services.leagues import snapshots
from selfplay_api.services.rating import fits, ratings
from selfplay_api.store.tables import LeagueRow, MarginRow, SnapshotRow
from selfplay_league.matchmaking.psro import equilibrium
from selfplay_league.matchmaking.retention import to_retire


def activate(session: Session, snapshot: SnapshotRow) -> None:
    """Put it on the leaderboard, queue its placement matches, and apply the retention rule."""
    league = snapshot.league
    snapshot.state = "active"
    ratings.enter(session, snapshot)
    session.flush()
    rules = league.settings.retention
    own = {each.number: each for each in snapshots.active(session, snapshot.player)}
    needed = _in_nash_mixture(session, league, own) if rules.keep_nash else ()
    for number in to_retire(list(own), needed, rules):
        snapshots.retire(session, own[number], snapshots.BY_RETENTION)
    evaluate.place(session, snapshot)


def _in_nash_mixture(session: Session, league: LeagueRow, own: dict[int, SnapshotRow]) -> list[int]:
    """By the ratings' analysis or by PSRO's. One that neither has judged yet may still be."""
    player = next(iter(own.values())).player
    ids = [each.id for each in own.values()]
    nash = fits.analysis(session, league, player.role).nash
    rows = session.scalars(select(MarginRow).where(MarginRow.first_id.in_(ids)))
    margins = {(row.first_id, row.second_id): row.margin for row in rows}
    psro = equilibrium(player.population, margins) if player.population else {}
    return [
        number for number, each in own.items() if nash.get(each.name, 1) > 1e-3 or each.id in psro
    ]
