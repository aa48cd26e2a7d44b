"""What follows when a snapshot becomes active."""

from sqlalchemy.orm import Session

from selfplay_api.services.jobs.kinds import evaluate
from selfplay_api.services.leagues import snapshots
from selfplay_api.services.rating import fits, ratings
from selfplay_api.services.training import menagerie
from selfplay_api.store.tables import SnapshotRow
from selfplay_league.matchmaking import psro
from selfplay_league.matchmaking.retention import to_retire

_LEAST_NASH_WEIGHT = 1e-3


def activate(session: Session, snapshot: SnapshotRow) -> None:
    """Put it on the leaderboard, queue its placement matches, and apply the retention rule."""
    snapshot.state = "active"
    ratings.enter(session, snapshot)
    session.flush()
    rules = snapshot.league.settings.retention
    own = snapshots.active(session, snapshot.player)
    needed = _in_nash_mixture(session, own) if rules.keep_nash else []
    by_number = {each.number: each for each in own}
    for number in to_retire(list(by_number), [each.number for each in needed], rules):
        snapshots.retire(session, by_number[number], snapshots.BY_RETENTION)
    evaluate.place(session, snapshot)


def _in_nash_mixture(session: Session, own: list[SnapshotRow]) -> list[SnapshotRow]:
    """Of one player's, by the ratings' analysis or by PSRO's. One not yet analysed may still be."""
    player = own[0].player
    by_analysis = fits.analysis(session, own[0].league, player.role).nash
    by_psro = {}
    if player.population:
        margins = menagerie.margins_among(session, player.population)
        by_psro = psro.equilibrium(player.population, margins)
    return [
        each
        for each in own
        if by_analysis.get(each.name, 1) > _LEAST_NASH_WEIGHT or each.id in by_psro
    ]
