"""Fitting one role's ratings to all of its rated matches, and analysing those."""

import time
from dataclasses import fields
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.services.leagues import leagues
from selfplay_api.services.rating import analyses, fits, ratings
from selfplay_api.services.rating.fits import Key
from selfplay_api.services.rating.ledger import Ledgers
from selfplay_api.store.columns import now
from selfplay_api.store.database import Database
from selfplay_api.store.tables import FitRow, LeagueRow, PlayerRow, RatingRow, SnapshotRow
from selfplay_league.ratings.refit import Fit, Rating, refit
from selfplay_league.ratings.standings import anchor_among, disagreement
from selfplay_league.ratings.task_ranks import ranked_by_tasks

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
            _store_ratings(session, fit)
    if not analysing:
        return RefitSeconds(seconds)
    started = time.monotonic()
    seats = dict(enumerate(league.spec.seat_names)) if league.spec else ledger.seat_names
    analysis = analyses.of_fit(ledger.matches, fit, names, seats, measure)
    with database.write() as session:
        fits.store_analysis(session, key, changes, analysis)
    return RefitSeconds(seconds, time.monotonic() - started)


def _snapshots(session: Session, league: LeagueRow, role: str) -> tuple[dict[int, str], list[int]]:
    query = select(SnapshotRow.id, SnapshotRow.name, SnapshotRow.state).join(RatingRow)
    query = query.join(PlayerRow).where(PlayerRow.league_id == league.id, PlayerRow.role == role)
    rows = session.execute(query).all()
    return {id: name for id, name, _ in rows}, [id for id, _, state in rows if state == "active"]


def _store_ratings(session: Session, fit: Fit) -> None:
    rows = [
        {"id": id, "elo": round(each.elo, 6) + 0} | {name: getattr(each, name) for name in _STORED}
        for id, each in fit.ratings.items()
    ]
    if rows:
        session.connection().execute(ratings.UPDATE_EACH, rows)
