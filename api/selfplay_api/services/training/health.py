"""Gathering what a league's health is judged by."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from selfplay_api.services.rating import fits, ratings
from selfplay_api.store.tables import FrozenUseRow, LeagueRow, MetricRow, PlayerRow, SnapshotRow
from selfplay_league.core.leaderboard import Standing
from selfplay_league.core.names import RANDOM_BOT
from selfplay_league.training.health import Finding, LearnerHistory, diagnose

_FIRST_METRICS = 20
_RECENT_METRICS = 5


def findings(session: Session, league: LeagueRow, role: str) -> list[Finding]:
    query = select(PlayerRow).filter_by(league_id=league.id, role=role, kind="learner")
    learners = session.scalars(query.order_by(PlayerRow.id)).all()
    if not learners:
        return []
    standings = ratings.leaderboard(session, league, role, retired=True).items
    rated = sorted((each for each in standings if each.matches), key=lambda each: each.snapshot)
    histories = [_history(session, league, player, rated) for player in learners]
    return diagnose(histories, fits.analysis(session, league, role))


def metrics_judged(session: Session, player_id: int) -> list[int]:
    """The ids of a learner's first and latest metrics, which its findings rest on."""
    own = select(MetricRow.id).filter_by(player_id=player_id)
    first = session.scalars(own.order_by(MetricRow.id).limit(_FIRST_METRICS)).all()
    latest = session.scalars(own.order_by(MetricRow.id.desc()).limit(_RECENT_METRICS)).all()
    return [*first, *latest]


def _history(
    session: Session, league: LeagueRow, player: PlayerRow, rated: list[Standing]
) -> LearnerHistory:
    measured = select(MetricRow.values).filter_by(player_id=player.id)
    first = session.scalars(measured.order_by(MetricRow.id).limit(_FIRST_METRICS)).all()
    newest = measured.order_by(MetricRow.id.desc()).limit(_RECENT_METRICS)
    at_snapshots = session.scalars(newest.where(MetricRow.snapshot_id.is_not(None))).all()
    training = league.settings.of_learner(player.name).training
    # MMD's magnet does the work of past snapshots.
    needs_snapshots = _has_frozen_seats(league, player.role) and training.algorithm != "mmd"
    return LearnerHistory(
        player=player.name,
        snapshots=[each for each in rated if each.player == player.name],
        first={name: value for values in reversed(first) for name, value in values.items()},
        recent=session.scalars(newest).all()[::-1],
        changes=[each["snapshot_kl"] for each in reversed(at_snapshots) if "snapshot_kl" in each],
        frozen_steps=_frozen_steps(session, player) if needs_snapshots else None,
        resets=training.reset > 0,
        random=next((each for each in rated if each.name == RANDOM_BOT), None),
        algorithm=training.algorithm,
    )


def _has_frozen_seats(league: LeagueRow, role: str) -> bool:
    if not league.spec:
        return False
    return len(league.spec.roles) > 1 or len(league.spec.role(role).sides) > 1


def _frozen_steps(session: Session, player: PlayerRow) -> int:
    """Those that snapshots other than bots have played in its training."""
    query = (
        select(func.sum(FrozenUseRow.steps))
        .join(SnapshotRow)
        .where(FrozenUseRow.player_id == player.id, SnapshotRow.digest.is_not(None))
    )
    return int(session.scalar(query) or 0)
