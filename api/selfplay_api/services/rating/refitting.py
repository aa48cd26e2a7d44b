"""Fitting one role's ratings to all of its rated matches, and analysing those."""

import time
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from selfplay_api.services.leagues import leagues
from selfplay_api.services.rating import fits, ratings
from selfplay_api.services.rating.fits import Key
from selfplay_api.services.rating.ledger import Ledgers
from selfplay_api.store.database import Database
from selfplay_api.store.tables import FitRow, LeagueRow, PlayerRow, RatingRow, SnapshotRow
from selfplay_league.core import leaderboard as wire
from selfplay_league.ratings.analysis import analyse
from selfplay_league.ratings.arrays import numbered
from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.refit import Fit, refit
from selfplay_league.ratings.standings import anchor_among

# The Nash average takes time with the cube of the snapshots, and fits wait behind it.
_MOST_ANALYSED = 2000
_MOST_IN_TABLE = 200


class RefitSeconds(NamedTuple):
    fit: float
    analysis: float = 0


def refit_role(database: Database, ledgers: Ledgers, key: Key, analysing: bool) -> RefitSeconds:
    """Safe to do twice, and at any time: a fit never replaces a later one."""
    with database.read() as session:
        league = session.get_one(LeagueRow, key.league_id)
        changes = fits.state(session, key).changes
        names, active = _snapshots(session, league, key.role)
    ledger = ledgers.caught_up(database, key, league.rated_since)
    started = time.monotonic()
    fit = refit(ledger.entries, active, anchor_among(names, league.settings.rating.anchor))
    seconds = time.monotonic() - started
    with database.write() as session:
        leagues.lock(session, league.id)
        row = session.get_one(FitRow, key)
        if row.fitted < changes:
            row.fitted = changes
            row.seconds = seconds
            _store(session, fit)
    if not analysing:
        return RefitSeconds(seconds)
    started = time.monotonic()
    seats = dict(enumerate(league.spec.seat_names)) if league.spec else ledger.seat_names
    analysis = _analysis(ledger.entries, fit, names, seats)
    with database.write() as session:
        behind = (
            update(FitRow)
            .filter_by(league_id=key.league_id, role=key.role)
            .where(FitRow.analysed < changes)
        )
        session.execute(behind.values(analysed=changes, analysis=analysis))
    return RefitSeconds(seconds, time.monotonic() - started)


def _snapshots(session: Session, league: LeagueRow, role: str) -> tuple[dict[int, str], list[int]]:
    query = select(SnapshotRow.id, SnapshotRow.name, SnapshotRow.state).join(RatingRow)
    query = query.join(PlayerRow).where(PlayerRow.league_id == league.id, PlayerRow.role == role)
    rows = session.execute(query).all()
    return {id: name for id, name, _ in rows}, [id for id, _, state in rows if state == "active"]


def _store(session: Session, fit: Fit) -> None:
    fitted = ("elo_low", "elo_high", "error", "caveat", "rank_low", "rank_high", "p_best")
    rows = [
        {"id": id, "elo": round(each.elo, 6) + 0} | {name: getattr(each, name) for name in fitted}
        for id, each in fit.ratings.items()
    ]
    if rows:
        session.connection().execute(ratings.UPDATE_EACH, rows)


def _analysis(
    entries: Entries, fit: Fit, names: Mapping[int, str], seats: Mapping[int, str]
) -> wire.Analysis:
    ranked = [id for id, rating in fit.ratings.items() if rating.rank][:_MOST_ANALYSED]
    found = analyse(entries, ranked)
    best_first = [id for id in ranked if id in found.nash]
    shown = set(sorted(best_first, key=lambda id: found.nash[id] < 1e-3)[:_MOST_IN_TABLE])
    ids = [id for id in best_first if id in shown]
    table = found.payoffs.only(np.searchsorted(found.payoffs.snapshots, np.array(ids, np.int64)))
    return wire.Analysis(
        matches=len(numbered(entries.match)[0]),
        anchor=names.get(fit.anchor or 0),
        nash={names[id]: round(found.nash[id], 9) for id in best_first},
        nash_elo={names[id]: found.nash_elo[id] for id in best_first},
        measured=found.measured,
        cyclicity=found.cyclicity,
        cycles=[
            wire.Cycle(
                names=[names[id] for id in cycle.snapshots],
                win_rates=list(cycle.win_rates),
            )
            for cycle in found.cycles
        ],
        seats=[
            wire.SeatAdvantage(seat=seats[seat], elo=elo, elo_low=low, elo_high=high)
            for seat, elo, low, high in fit.seats
        ],
        payoffs=wire.PayoffTable(
            names=[names[id] for id in ids],
            snapshots=ids,
            win_rates=np.where(table.counts > 0, table.win_rates.round(4), None).tolist(),  # type: ignore[call-overload]
            counts=table.counts.tolist(),
        ),
    )
