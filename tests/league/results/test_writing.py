import csv
import itertools
import json

import numpy as np
import pytest

from selfplay_league.core.leaderboard import Standing
from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.refit import refit
from selfplay_league.results.rating import rate_results
from selfplay_league.results.reading import read_results
from selfplay_league.results.writing import (
    ExportedMatch,
    ExportedSeat,
    write_leaderboard,
    write_matches,
)
from tests.support.results import key

NAMES = ["=1+1", "007", "MAR-1", "true", "'t Hooft", 'Zoë, "Z"', "main@1", "Main@1"]


def standing(name):
    blank = dict.fromkeys(("steps", "score", "rank_low", "rank_high", "caveat", "plays"))
    numbers = dict.fromkeys(Standing.model_fields, 1)
    return Standing(**numbers | blank | {"name": name, "player": name, "elo": -1.5})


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
    matches, ids = list(mixed_league()), {name: id for id, name in enumerate(sorted(NAMES), 1)}
    own = Entries.from_rows(
        (match.round, match.match, ids[name], score, seat, -1 if team is None else team)
        for match in matches
        for name, score, seat, team, rated, _ in match.seats
        if rated
    )
    file = b"".join(write_matches(matches, format))
    assert [(ids[r.name], r.elo, r.elo_low, r.p_best) for r in rate_results(file)] == [
        (id, r.elo, r.elo_low, r.p_best) for id, r in refit(own).ratings.items()
    ]
    assert read_results(file).reading.ignored == []


def test_both_formats_of_an_export_have_one_key():
    files = (b"".join(write_matches(mixed_league(), format)) for format in ("csv", "json"))
    assert len({key(file) for file in files}) == 1


def test_names_stay_text_in_a_spreadsheet_and_numbers_stay_numbers():
    text = b"".join(write_leaderboard(map(standing, NAMES), "csv")).decode()
    rows = list(csv.DictReader(text.splitlines()))
    assert (rows[0]["player"], rows[0]["elo"], rows[0]["score"]) == ("'=1+1", "-1.5", "")
    assert [row["name"] for row in rows] == [f"'{name}" for name in NAMES[:5]] + NAMES[5:]


@pytest.mark.parametrize("count", [0, 1, 2001])
def test_json_is_one_list_of_any_length(count):
    written = json.loads(b"".join(write_leaderboard([standing("=x")] * count, "json")))
    assert written == [standing("=x").model_dump()] * count


@pytest.mark.parametrize("format", ["csv", "json"])
def test_pieces_come_before_the_matches_end(format):
    endless = itertools.cycle(mixed_league())
    assert b"main@1" in b"".join(itertools.islice(write_matches(endless, format), 2))
