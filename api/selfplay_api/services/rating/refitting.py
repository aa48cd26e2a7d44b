"""Fitting one role's ratings to all of its rated matches, and analysing those."""

import time
from collections.abc import Mapping
from dataclasses import fields
from typing import NamedTuple

import numpy as np
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from selfplay_api.services.leagues import leagues
from selfplay_api.services.rating import fits, ratings
from selfplay_api.services.rating.fits import Key
from selfplay_api.services.rating.ledger import Ledgers
from selfplay_api.store.columns import now
from selfplay_api.store.database import Database
from selfplay_api.store.tables import FitRow, LeagueRow, PlayerRow, RatingRow, SnapshotRow
from selfplay_league.core import leaderboard as wire
from selfplay_league.ratings.analysis import analyse_solution
from selfplay_league.ratings.arrays import Floats
from selfplay_league.ratings.payoffs import Payoffs
from selfplay_league.ratings.refit import Fit, Rating, refit
from selfplay_league.ratings.standings import anchor_among, disagreement
from selfplay_league.ratings.task_ranks import ranked_by_tasks

# The Nash average takes time with the cube of the snapshots, and fits wait behind it.
_MOST_ANALYSED = 2000
_MOST_IN_TABLE = 200
_STORED = [field.name for field in fields(Rating) if field.name not in ("snapshot", "elo", "rank")]


class RefitSeconds(NamedTuple):
    fit: float
    analysis: float = 0


def refit_role(database: Database, ledgers: Ledgers, key: Key, analysing: bool) -> RefitSeconds:
    """Safe to do twice, and at any time: a fit never replaces a later one."""
    with database.read() as session:
        league = leagues.get(session, key.league_id)
        changes = fits.state(session, key).changes
        read_at = session.scalar(select(now()))
        names, active = _snapshots(session, league, key.role)
    ledger = ledgers.caught_up(database, key, league.rated_since)
    started = time.monotonic()
    rules = league.settings.rating
    measure = rules.pairwise_measure
    fit = refit(ledger.entries, active, anchor_among(names, rules.anchor), measure)
    if rules.measure == "tasks":
        fit = ranked_by_tasks(fit, ledger.entries, ledger.tasks.totals(database, rules.mode))
    seconds = time.monotonic() - started
    with database.write() as session:
        leagues.lock(session, league.id)
        row = session.get_one(FitRow, key)
        if row.fitted < changes:
            failed_in_analysis = row.failed is not None and row.failed <= row.fitted
            row.fitted = changes
            row.seconds = seconds
            row.behind_since = None if row.changes == changes else read_at
            if not failed_in_analysis:
                row.failed = row.failure = None
            row.disagreement = disagreement(fit, names, measure)
            _store(session, fit)
    if not analysing:
        return RefitSeconds(seconds)
    started = time.monotonic()
    seats = dict(enumerate(league.spec.seat_names)) if league.spec else ledger.seat_names
    analysis = _analysis(ledger.matches, fit, names, seats, measure)
    with database.write() as session:
        behind = (
            update(FitRow)
            .filter_by(league_id=key.league_id, role=key.role)
            .where(FitRow.analysed < changes)
        )
        session.execute(
            behind.values(analysed=changes, analysis=analysis, failed=None, failure=None)
        )
    return RefitSeconds(seconds, time.monotonic() - started)


def _snapshots(session: Session, league: LeagueRow, role: str) -> tuple[dict[int, str], list[int]]:
    query = select(SnapshotRow.id, SnapshotRow.name, SnapshotRow.state).join(RatingRow)
    query = query.join(PlayerRow).where(PlayerRow.league_id == league.id, PlayerRow.role == role)
    rows = session.execute(query).all()
    return {id: name for id, name, _ in rows}, [id for id, _, state in rows if state == "active"]


def _store(session: Session, fit: Fit) -> None:
    rows = [
        {"id": id, "elo": round(each.elo, 6) + 0} | {name: getattr(each, name) for name in _STORED}
        for id, each in fit.ratings.items()
    ]
    if rows:
        session.connection().execute(ratings.UPDATE_EACH, rows)


def _analysis(
    matches: int,
    fit: Fit,
    names: Mapping[int, str],
    seats: Mapping[int, str],
    measure: wire.Measure,
) -> wire.Analysis:
    ranked = [id for id, rating in fit.ratings.items() if rating.rank][:_MOST_ANALYSED]
    found = analyse_solution(fit.solution, ranked, measure)
    best_first = [id for id in ranked if id in found.nash]
    shown = set(sorted(best_first, key=lambda id: found.nash[id] < 1e-3)[:_MOST_IN_TABLE])
    ids = [id for id in best_first if id in shown]
    table = found.payoffs.only(np.searchsorted(found.payoffs.snapshots, np.array(ids, np.int64)))
    return wire.Analysis(
        measure=measure,
        matches=matches,
        anchor=names.get(fit.anchor or 0),
        nash={names[id]: round(found.nash[id], 9) for id in best_first},
        nash_elo={names[id]: found.nash_elo[id] for id in best_first},
        nash_margin={names[id]: found.nash_margin[id] for id in best_first if found.nash_margin},
        margin_deviation=table.margins.deviation if table.margins else None,
        measured=found.measured,
        cyclicity=found.cyclicity,
        cycles=[
            wire.Cycle(
                names=[names[id] for id in cycle.snapshots],
                win_rates=list(cycle.win_rates),
                margins=list(cycle.margins),
            )
            for cycle in found.cycles
        ],
        seats=[
            wire.SeatAdvantage.model_validate(each._asdict() | {"seat": seats[each.seat]})
            for each in fit.seats
        ],
        payoffs=_payoff_table(table, names),
        disagreement=disagreement(fit, names, measure),
    )


def _payoff_table(table: Payoffs, names: Mapping[int, str]) -> wire.PayoffTable:
    def where_met(values: Floats) -> list[list[float | None]]:
        return np.where(table.counts > 0, values, None).tolist()  # type: ignore[call-overload,no-any-return]

    ids = table.snapshots.tolist()
    return wire.PayoffTable(
        names=[names[id] for id in ids],
        snapshots=ids,
        win_rates=where_met(table.win_rates.round(4)),
        counts=table.counts.tolist(),
        margins=where_met(table.margins.means) if table.margins else [],
        margin_errors=where_met(table.margins.errors) if table.margins else [],
    )
