"""Rated matches in memory, as the columns that a fit takes."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json
from sqlalchemy import Select, Text, cast, func, select

from selfplay_api.services.rating import matches
from selfplay_api.services.rating.fits import Key
from selfplay_api.services.rating.task_ledger import TaskLedger
from selfplay_api.store.database import Database
from selfplay_api.store.tables import MatchRow, RoundRow
from selfplay_league.ratings.arrays import Ints, run_starts
from selfplay_league.ratings.entries import NONE, Entries, seat_number

Number = TypeVar("Number", bound=np.generic)

_PAGE = 20_000  # matches, each page in a transaction of its own
_MOST_KEPT = 16
_MOST_KEPT_SEATS = 5_000_000  # in all ledgers but the one in use
_BETWEEN_SEATINGS = "\x1e"  # which JSON never holds


class _Page(NamedTuple):
    """Each column of many matches as one text, since a Python object for each cell is slow."""

    last_match: int | None
    rounds: str
    lineups: str
    scores: str
    seatings: str
    """Each match's `rated` and `labels`, of which most leagues have few kinds."""


class Ledger:
    """A role's matches as far as they have been read. Only new ones are read each time."""

    def __init__(self, key: Key, since: int) -> None:
        self.entries = Entries.join([]).compact()
        self.matches = 0
        self.seat_names: dict[int, str] = {}
        self.tasks = TaskLedger(key.league_id, since)
        self._last_match = 0
        self._query = (
            select(MatchRow.round_id, MatchRow.id, MatchRow.lineup, MatchRow.scores)
            .add_columns(MatchRow.rated, MatchRow.labels)
            .join(RoundRow)
            .where(matches.counted(key.league_id, since), RoundRow.role == key.role)
            .limit(_PAGE)
        )

    def catch_up(self, database: Database) -> None:
        parts = []
        count = self.matches
        first_number = int(self.entries.match.max(initial=-1)) + 1
        last = self._last_match
        while True:
            with database.read() as session:
                page = _Page(*session.execute(self._page_after(last)).one())
            if page.last_match is None:
                break
            parts.append(self._entries(page, first_number))
            first_number += _PAGE
            count += len(run_starts(parts[-1].match))
            last = page.last_match
        if parts:
            self.entries = Entries.join([self.entries, *parts])
            self.matches = count
            self._last_match = last

    def _page_after(self, last: int) -> Select[*tuple[Any, ...]]:
        rows = matches.following(self._query, last).subquery().c
        labels = func.coalesce(cast(rows.labels, Text), "null")
        seating = cast(rows.rated, Text) + "," + labels
        columns = (rows.round_id, rows.lineup, rows.scores)
        return select(
            func.max(rows.id),
            *(func.aggregate_strings(cast(column, Text), ",") for column in columns),
            func.aggregate_strings(seating, _BETWEEN_SEATINGS),
        )

    def _entries(self, page: _Page, first_number: int) -> Entries:
        """The matches are numbered afresh, since a fit only has to tell them apart."""
        seatings = page.seatings.split(_BETWEEN_SEATINGS)
        kinds = {seating: number for number, seating in enumerate(dict.fromkeys(seatings))}
        kind = np.fromiter(map(kinds.__getitem__, seatings), np.int64)  # [matches]
        of_kinds = [list(self._rated_seats(seating)) for seating in kinds]
        table = np.array([seat for seats in of_kinds for seat in seats], np.int64).reshape(-1, 3)

        sizes = np.array([len(seats) for seats in of_kinds])  # [kinds]
        match = np.repeat(np.arange(len(kind)), sizes[kind])  # [rated seats]
        within = np.arange(len(match)) - _starts(sizes[kind])[match]
        place, seat, team = table[_starts(sizes)[kind][match] + within].T
        cell = _list_starts(page.lineups)[match] + place
        return Entries.of(
            round=_numbers(page.rounds, np.int64)[match],
            match=first_number + match,
            snapshot=_numbers(page.lineups, np.int64)[cell],
            score=_numbers(page.scores, np.float64)[cell],
            seat=seat,
            team=team,
        ).compact()

    def _rated_seats(self, seating: str) -> Iterator[tuple[int, int, int]]:
        """Each one's place in the lineup, its seat and its team."""
        rated, labels = json.loads(f"[{seating}]")
        for place in rated:
            if labels:  # only imported matches have these, and empty ones name no seats
                name, side = labels[place]
                self.seat_names[seat_number(name)] = name or ""
                yield place, seat_number(name), seat_number(side)
            else:
                yield place, place if labels is None else NONE, NONE


def _numbers(text: str, dtype: type[Number]) -> NDArray[Number]:
    """`1,2` or `[1, 2],[3]` as one flat array."""
    flat = text.encode().translate(None, b"[]")
    numbers = from_json(b"[" + flat + b"]")
    return np.fromiter(numbers, dtype, len(numbers))


def _list_starts(text: str) -> Ints:
    """Where each list of `[1, 2],[3]` begins among its numbers: at the count of commas so far."""
    characters = np.frombuffer(text.encode(), np.uint8)
    commas = np.flatnonzero(characters == ord(","))
    return np.searchsorted(commas, np.flatnonzero(characters == ord("[")))


def _starts(sizes: Ints) -> Ints:
    return np.cumsum(sizes) - sizes


class Ledgers:
    """Those of one database's roles that were fitted last."""

    def __init__(self) -> None:
        self._kept: dict[tuple[Key, int], Ledger] = {}  # the least lately used first

    def caught_up(self, database: Database, key: Key, since: int) -> Ledger:
        """`since` is the first curriculum whose matches count."""
        ledger = self._kept.pop((key, since), None) or Ledger(key, since)
        while len(self._kept) >= _MOST_KEPT or self._kept_seats() > _MOST_KEPT_SEATS:
            del self._kept[next(iter(self._kept))]
        self._kept[key, since] = ledger
        ledger.catch_up(database)
        return ledger

    def _kept_seats(self) -> int:
        return sum(len(ledger.entries) for ledger in self._kept.values())
