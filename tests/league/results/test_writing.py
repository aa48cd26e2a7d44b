import csv
import itertools
import json

import numpy as np
import pytest

from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.refit import refit
from selfplay_league.records import Record
from selfplay_league.results.reading import read_results
from selfplay_league.results.writing import (
    ExportedMatch,
    ExportedSeat,
    write_leaderboard,
    write_matches,
)

NAMES = ["=1+1", "007", "MAR-1", "true", "'t Hooft", 'Zoë, "Z"', "main@1", "Main@1"]


class Standing(Record):
    name: str
    elo: float
    score: float | None = None


def mixed_league():
    """Rounds of two matches: duels, mixed teams, and contenders apart with an unrated partner."""
    rng = np.random.default_rng(0)
    for number in range(180):
        round, shape = number // 2, number // 2 % 3
        ids = rng.permutation(7)[:4].tolist()
        if round % 2:
            ids = [7 if id == 6 else id for id in ids]  # the last two never meet
        seats = [
            ExportedSeat(NAMES[id], rng.normal(id / 4), seat, seat // 2 if shape == 1 else None)
            for seat, id in enumerate(ids[: 4 if shape == 1 else 2])
        ]
        if shape == 2:
            seats[1] = seats[1]._replace(rated=False)
        yield ExportedMatch(number + 1, round + 1, seats, "player", seed=2**52 + round)


@pytest.mark.parametrize("format", ["csv", "json"])
def test_importing_an_export_gives_the_same_fit(format):
    matches, ids = list(mixed_league()), {name: id for id, name in enumerate(NAMES)}
    own = Entries.from_rows(
        (match.round, match.match, ids[name], score, seat, -1 if team is None else team)
        for match in matches
        for name, score, seat, team, rated, _ in match.seats
        if rated
    )
    imported = read_results(b"".join(write_matches(matches, format)))
    assert imported.players("player") == sorted(NAMES)
    assert refit(imported.entries(ids, "player")) == refit(own)


def test_both_formats_of_an_export_have_one_key():
    files = (b"".join(write_matches(mixed_league(), format)) for format in ("csv", "json"))
    assert len({read_results(file).key for file in files}) == 1


def test_names_stay_text_in_a_spreadsheet_and_numbers_stay_numbers():
    rows = [Standing(name=name, elo=-1.5) for name in NAMES]
    text = b"".join(write_leaderboard(Standing, rows, "csv")).decode()
    header, *cells = csv.reader(text.splitlines())
    assert (header, cells[0]) == (["name", "elo", "score"], ["'=1+1", "-1.5", ""])
    assert [row[0] for row in cells] == [f"'{name}" for name in NAMES[:5]] + NAMES[5:]


@pytest.mark.parametrize("count", [0, 1, 2001])
def test_json_is_one_list_of_any_length(count):
    rows = [Standing(name="=x", elo=1)] * count
    written = json.loads(b"".join(write_leaderboard(Standing, rows, "json")))
    assert written == [{"name": "=x", "elo": 1, "score": None}] * count


@pytest.mark.parametrize("format", ["csv", "json"])
def test_pieces_come_before_the_matches_end(format):
    endless = itertools.cycle(mixed_league())
    assert b"main@1" in b"".join(itertools.islice(write_matches(endless, format), 2))
