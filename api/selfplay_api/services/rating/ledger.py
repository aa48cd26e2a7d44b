"""Rated matches in memory, as the columns that a fit takes."""

import json
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from sqlalchemy import Row, Text, cast, func, select

from selfplay_api.services.rating import matches
from selfplay_api.services.rating.fits import Key
from selfplay_api.store.database import Database
from selfplay_api.store.tables import MatchRow, RoundRow
from selfplay_league.ratings.entries import NONE, Entries, seat_number

_PAGE = 20_000  # matches, each page in a transaction of its own
_MOST_KEPT = 16
_AS_TEXT = [
    func.coalesce(cast(column, Text), "null")
    for column in (MatchRow.lineup, MatchRow.rated, MatchRow.scores, MatchRow.labels)
]


class Ledger:
    """A role's matches as far as they have been read. Only new ones are read each time."""

    def __init__(self, key: Key, since: int) -> None:
        self.entries = Entries.join([])
        self.seat_names: dict[int, str] = {}
        self._last_match = 0
        self._query = (
            select(MatchRow.round_id, MatchRow.id, *_AS_TEXT)
            .join(RoundRow)
            .where(matches.counted(key.league_id, since), RoundRow.role == key.role)
            .limit(_PAGE)
        )

    def catch_up(self, database: Database) -> None:
        parts = []
        last = self._last_match
        while True:
            with database.read() as session:
                rows = session.execute(matches.following(self._query, last)).all()
            if not rows:
                break
            parts.append(Entries.from_rows(self._seats(rows)))
            last = rows[-1].id
        if parts:
            self.entries = Entries.join([self.entries, *parts])
            self._last_match = last

    def _seats(
        self, rows: Sequence[Row[*tuple[Any, ...]]]
    ) -> Iterator[tuple[int, int, int, float, int, int]]:
        # One parse for the whole page is several times quicker than one for each cell.
        text = ",".join(
            f"[{round},{match},{lineup},{rated},{scores},{labels}]"
            for round, match, lineup, rated, scores, labels in rows
        )
        for round, match, lineup, rated, scores, labels in json.loads(f"[{text}]"):
            for place in rated:
                seat = place if labels is None else NONE
                team = NONE
                if labels:  # only imported matches have these, and empty ones name no seats
                    name, side = labels[place]
                    seat = seat_number(name)
                    team = seat_number(side)
                    self.seat_names[seat] = name or ""
                yield round, match, lineup[place], scores[place], seat, team


class Ledgers:
    """Those of one database's roles that were fitted last."""

    def __init__(self) -> None:
        self._ledger = lru_cache(_MOST_KEPT)(Ledger)

    def caught_up(self, database: Database, key: Key, since: int) -> Ledger:
        """`since` is the first curriculum whose matches count."""
        ledger = self._ledger(key, since)
        ledger.catch_up(database)
        return ledger
