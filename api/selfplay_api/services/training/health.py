"""Gathering what a league's health is judged by."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from selfplay_api.services.rating import fits, ratings
from selfplay_api.store.tables import FrozenUseRow, LeagueRow, MetricRow, PlayerRow, SnapshotRow
from selfplay_league.core.leaderboard import Standing
from selfplay_league.core.names import RANDOM_BOT
from selfplay_league.training.health import Finding, LearnerHistory, diagnose

_FIRST = 20  # measurements
_RECENT = 5  # measurements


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
    first = session.scalars(own.order_by(MetricRow.id).limit(_FIRST)).all()
    latest = session.scalars(own.order_by(MetricRow.id.desc()).limit(_RECENT)).all()
    return [*first, *latest]


def _history(
    session: Session, league: LeagueRow, player: PlayerRow, rated: list[Standing]
) -> LearnerHistory:
    measured = select(MetricRow.values).filter_by(player_id=player.id)
    first = session.scalars(measured.order_by(MetricRow.id).limit(_FIRST)).all()
    newest = measured.order_by(MetricRow.id.desc()).limit(_RECENT)
    at_snapshots = session.scalars(newest.where(MetricRow.snapshot_id.is_not(None))).all()
    used = (
        select(func.sum(FrozenUseRow.steps))
        .join(SnapshotRow)
        .where(FrozenUseRow.player_id == player.id, SnapshotRow.digest.is_not(None))
    )
    shared = league.spec and len(league.spec.roles) + len(league.spec.role(player.role).sides) > 2
    training = league.settings.of_learner(player.name).training
    if training.algorithm == "mmd":  # whose magnet does the work of past snapshots
        shared = False
    return LearnerHistory(
        player=player.name,
        snapshots=[each for each in rated if each.player == player.name],
        first={name: value for values in reversed(first) for name, value in values.items()},
        recent=session.scalars(newest).all()[::-1],
        changes=[each["snapshot_kl"] for each in reversed(at_snapshots) if "snapshot_kl" in each],
        frozen_steps=int(session.scalar(used) or 0) if shared else None,
        resets=training.reset > 0,
        random=next((each for each in rated if each.name == RANDOM_BOT), None),
        algorithm=training.algorithm,
    )
