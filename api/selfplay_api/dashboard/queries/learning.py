"""A learner's metrics as charts, and whom it trained against."""

import math
from collections import defaultdict
from typing import NamedTuple

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from selfplay_api.dashboard.charts import Chart, Point, Series
from selfplay_api.store.tables import (
    FrozenUseRow,
    LeagueRow,
    MetricRow,
    PlayerRow,
    SnapshotRow,
)

_MOST_POINTS = 400
_MOST_CHARTS = 40
# An even sample of all points would pass over most of these.
_OF_SNAPSHOTS = ("exploitability", "snapshot_kl", "lead_over_random", "lead_over_previous")
_KNOWN = {
    "exploitability": ("Exploitability", "Exact, of each snapshot; 0 is an equilibrium"),
    "return": ("Return", "The game's own rewards"),
    "win_rate": ("Win rate", "Against frozen seats"),
    "lead_over_random": ("Lead over random", "Each snapshot's, in score"),
    "lead_over_previous": ("Lead over the last snapshot", "In score; above 0 it is improving"),
    "policy_loss": ("Policy loss", "PPO's clipped objective"),
    "value_loss": ("Value loss", "On scaled rewards"),
    "entropy": ("Entropy", "Of its actions, in nats"),
    "kl": ("KL divergence", "The size of an update"),
    "magnet_kl": ("Magnet distance", "KL from the magnet"),
    "clipfrac": ("Clipped fraction", "Share of ratios beyond the clip"),
    "explained_variance": ("Explained variance", "Of returns, by the value head"),
    "snapshot_kl": ("Snapshot change", "KL from the one before"),
    "steps_per_second": ("Speed", "Steps a second"),
    "distinct_matches": ("Variety", "Share of distinct matches"),
    "match_steps": ("Match length", "Decisions in a match"),
}


class FrozenUse(NamedTuple):
    snapshot: int
    name: str
    role: str
    seats: int
    steps: int


def learners(session: Session, league: LeagueRow) -> list[PlayerRow]:
    query = select(PlayerRow).filter_by(league_id=league.id, kind="learner")
    return list(session.scalars(query.order_by(PlayerRow.id)))


def charts(session: Session, *learners: PlayerRow) -> list[Chart]:
    """Our metrics first, and then the user's own. Each has a series for every learner."""
    metrics = [_metrics(session, learner) for learner in learners]
    measured = {name for own in metrics for name in own}
    names = [name for name in _KNOWN if name in measured] + sorted(measured - _KNOWN.keys())
    found = []
    for name in names[:_MOST_CHARTS]:
        title, help = _KNOWN.get(name, (name, ""))
        series = [
            Series(name=learner.name, points=own.get(name, []))
            for learner, own in zip(learners, metrics, strict=True)
        ]
        found.append(Chart(title=title, help=help, series=series))
    return found


def _metrics(session: Session, learner: PlayerRow) -> dict[str, list[Point]]:
    own = MetricRow.player_id == learner.id
    points = _sampled(session, own)
    at_snapshots = _sampled(session, own & MetricRow.snapshot_id.is_not(None))
    return points | {name: at_snapshots[name] for name in _OF_SNAPSHOTS if name in at_snapshots}


def _sampled(session: Session, own: ColumnElement[bool]) -> dict[str, list[Point]]:
    """Each metric's points in these rows. A long run is sampled evenly, back from its end."""
    every = math.ceil((session.scalar(select(func.count()).where(own)) or 1) / _MOST_POINTS)
    place = func.row_number().over(order_by=MetricRow.id.desc()).label("place")
    placed = select(MetricRow.id, place).where(own).subquery()
    sampled = MetricRow.id.in_(select(placed.c.id).where((placed.c.place - 1) % every == 0))
    query = select(MetricRow.steps, MetricRow.values).where(sampled).order_by(MetricRow.id)
    points = defaultdict(list)
    for steps, values in session.execute(query):
        for name, value in values.items():
            points[name].append(Point(x=steps, y=float(f"{value:.5g}")))
    return points


def frozen_seats(session: Session, learner: PlayerRow) -> list[FrozenUse]:
    """Most used first."""
    seats = func.sum(FrozenUseRow.seats)
    steps = func.sum(FrozenUseRow.steps)
    whose = (SnapshotRow.id, SnapshotRow.name, PlayerRow.role)
    query = select(*whose, seats, steps).select_from(SnapshotRow).join(SnapshotRow.player)
    query = query.join(FrozenUseRow, FrozenUseRow.snapshot_id == SnapshotRow.id)
    query = query.where(FrozenUseRow.player_id == learner.id).group_by(*whose)
    rows = session.execute(query.order_by(seats.desc(), SnapshotRow.id))
    return [
        FrozenUse(id, name, role, int(filled), int(made)) for id, name, role, filled, made in rows
    ]
