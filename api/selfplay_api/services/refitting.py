"""Fitting one role's ratings to all of its rated matches, and analysing those."""

import json
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sqlalchemy import Text, cast, select, update
from sqlalchemy.orm import Session

from selfplay_api.services import leagues, matches
from selfplay_api.store.database import Database
from selfplay_api.store.tables import (
    FitRow,
    LeagueRow,
    MatchRow,
    PlayerRow,
    RatingRow,
    RoundRow,
    SnapshotRow,
)
from selfplay_league.names import RANDOM_BOT
from selfplay_league.ratings.analysis import analyse
from selfplay_league.ratings.entries import NONE, Entries, seat_number
from selfplay_league.ratings.refit import Fit, refit
from selfplay_league.wire import ratings as wire

_PAGE = 20_000  # matches, each page in a transaction of its own
_MOST_IN_TABLE = 200


@dataclass
class Ledger:
    """A role's rated matches as far as they have been read. They are append-only, and a league's
    lock numbers them in the order of their commits, so only the new ones are read each time."""

    league_id: int
    role: str
    since: int = 0
    last_match: int = 0
    entries: Entries = field(default_factory=lambda: Entries.join([]))
    seat_names: dict[int, str] = field(default_factory=dict)

    def catch_up(self, database: Database, since: int) -> None:
        if since != self.since:
            self.since, self.last_match, self.entries = since, 0, Entries.join([])
        texts = (
            cast(getattr(MatchRow, name), Text) for name in ("lineup", "rated", "scores", "labels")
        )
        query = select(MatchRow.round_id, MatchRow.id, *texts).join(RoundRow)
        query = query.where(matches.counted(self.league_id, since), RoundRow.role == self.role)
        parts, last = [self.entries], self.last_match
        while True:
            with database.read() as session:
                page = query.where(MatchRow.id > last).order_by(MatchRow.id).limit(_PAGE)
                rows = session.execute(page).all()
            if not rows:
                break
            parts.append(Entries.from_rows(self._seats(rows)))
            last = rows[-1][1]
        self.entries, self.last_match = Entries.join(parts) if parts[1:] else self.entries, last

    def _seats(self, rows: Any) -> Iterator[tuple[int, int, int, float, int, int]]:
        null = "null"
        # One parse for the whole page is several times quicker than one for each cell.
        parsed = json.loads(
            f"[{','.join(f'[{a},{b},{c},{d or null}]' for _, _, a, b, c, d in rows)}]"
        )
        for (round, match, *_), (lineup, rated, scores, labels) in zip(rows, parsed, strict=True):
            for place in rated:
                seat, team = place, NONE
                if labels is not None:  # an imported match
                    name, side = labels[place] if labels else (None, None)
                    seat, team = seat_number(name), seat_number(side)
                    self.seat_names[seat] = name or ""
                yield round, match, lineup[place], scores[place], seat, team


def refit_role(database: Database, ledger: Ledger, with_analysis: bool) -> None:
    """Safe to do twice, and at any time: a fit never replaces a later one."""
    key = {"league_id": ledger.league_id, "role": ledger.role}
    with database.read() as session:
        league = session.get_one(LeagueRow, ledger.league_id)
        changes = session.get_one(FitRow, key).changes
        names, active = _snapshots(session, league, ledger.role)
    ledger.catch_up(database, league.rated_since)
    started = time.monotonic()
    anchor = league.settings.rating.anchor or (RANDOM_BOT if league.game else None)
    fit = refit(ledger.entries, active, next((id for id in names if names[id] == anchor), None))
    with database.write() as session:
        leagues.lock(session, league.id)
        row = session.get_one(FitRow, key)
        if row.fitted < changes:
            row.fitted, row.seconds = changes, time.monotonic() - started
            _store(session, fit)
    if with_analysis:
        seats = dict(enumerate(league.spec.seat_names)) if league.spec else ledger.seat_names
        analysis = _analysis(ledger.entries, fit, active, names, seats)
        with database.write() as session:
            behind = update(FitRow).filter_by(**key).where(FitRow.analysed < changes)
            session.execute(behind.values(analysed=changes, analysis=analysis))


def _snapshots(session: Session, league: LeagueRow, role: str) -> tuple[dict[int, str], list[int]]:
    query = select(SnapshotRow.id, SnapshotRow.name, SnapshotRow.state).join(RatingRow)
    query = query.join(PlayerRow).where(PlayerRow.league_id == league.id, PlayerRow.role == role)
    rows = session.execute(query).all()
    return {id: name for id, name, _ in rows}, [id for id, _, state in rows if state == "active"]


def _store(session: Session, fit: Fit) -> None:
    fitted = ("elo_low", "elo_high", "error", "caveat", "rank_low", "rank_high", "p_best")
    rows = [
        {"snapshot_id": id, "elo": round(each.elo, 6) + 0} | {n: getattr(each, n) for n in fitted}
        for id, each in fit.ratings.items()
    ]
    if rows:
        session.execute(update(RatingRow), rows)


def _analysis(
    entries: Entries,
    fit: Fit,
    active: list[int],
    names: Mapping[int, str],
    seats: Mapping[int, str],
) -> wire.Analysis:
    found = analyse(entries, active)
    best_first = [id for id in fit.ratings if id in found.nash]
    shown = set(sorted(best_first, key=lambda id: found.nash[id] < 1e-3)[:_MOST_IN_TABLE])
    ids = [id for id in best_first if id in shown]
    table = found.payoffs.only(np.searchsorted(found.payoffs.snapshots, np.array(ids, np.int64)))
    return wire.Analysis(
        matches=len(np.unique(entries.match)),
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
