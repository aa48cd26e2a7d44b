"""Reading a role's matches into columns."""

import numpy as np
from sqlalchemy import insert

from selfplay_api.services.rating import ledger
from selfplay_api.services.rating.fits import Key
from selfplay_api.services.rating.ledger import Ledgers
from selfplay_api.store.tables import MatchRow, RoundRow
from selfplay_league.ratings.entries import NONE, seat_number
from selfplay_league.wire.leagues import LeagueRequest

NAMED = [['a "seat", [1]\x1e', "x"], ["é\n", None]]
MATCHES = [
    {"lineup": [5, 6, 7], "rated": [0, 2], "scores": [0.1 + 0.2, 9, -1e308], "labels": None},
    {"lineup": [5], "rated": [], "scores": [1.0], "labels": None},
    {"lineup": [70_000, 5], "rated": [1, 0], "scores": [5e-324, 3], "labels": []},
    {"lineup": [6, 7], "rated": [0, 1], "scores": [1, 0], "labels": NAMED},
    {"lineup": [7], "rated": [], "scores": [1.0], "labels": None},
]


def test_matches_of_any_size_and_seating_are_read_exactly(service, monkeypatch):
    monkeypatch.setattr(ledger, "_PAGE", 4)
    service.client.create_league(LeagueRequest(name="club"))
    with service.database.write() as session:
        session.add(RoundRow(id=3, league_id=1, role="", purpose="imported", mode="pvp"))
        session.flush()
        for match in MATCHES:
            session.execute(insert(MatchRow).values(round_id=3, **match))

    read = Ledgers().caught_up(service.database, Key(1, ""), 0)
    first, second = (seat_number(seat) for seat, _ in NAMED)
    assert list(zip(*(column.tolist() for column in vars(read.entries).values()), strict=True)) == [
        (3, 0, 5, 0.1 + 0.2, 0, NONE),
        (3, 0, 7, -1e308, 2, NONE),
        (3, 2, 5, 3, NONE, NONE),
        (3, 2, 70_000, 5e-324, NONE, NONE),
        (3, 3, 6, 1, first, seat_number("x")),
        (3, 3, 7, 0, second, NONE),
    ]
    assert read.matches == 3
    assert read.seat_names == {first: NAMED[0][0], second: NAMED[1][0]}
    assert read.entries.round.dtype == np.int8


def test_ledgers_of_other_leagues_are_dropped_when_they_hold_too_much(lite, monkeypatch):
    monkeypatch.setattr(ledger, "_MOST_KEPT_SEATS", 2)
    for name in "abc":
        lite.client.create_league(LeagueRequest(name=name))
        lite.client.import_results(name, b"a,b\n1,0")
    ledgers = Ledgers()
    read = [ledgers.caught_up(lite.database, Key(id, ""), 0) for id in (1, 2, 3)]
    assert ledgers.caught_up(lite.database, Key(2, ""), 0) is read[1]
    assert ledgers.caught_up(lite.database, Key(1, ""), 0) is not read[0]
