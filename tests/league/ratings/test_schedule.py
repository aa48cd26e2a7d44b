import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from selfplay_league.core.errors import BadInput
from selfplay_league.matchmaking.schedule import Contender, partner, place, spread
from selfplay_league.ratings.refit import refit
from tests.league.ratings.leagues import record, scheduled

LINEAGE = [Contender(id, matches=200, elo=40.0 * id, error=25.0) for id in range(1, 41)]


def turns(rounds):
    return Counter(id for round in rounds for id in round)


@pytest.mark.parametrize("size", [2, 4, 8])
def test_with_no_fit_everyone_plays_at_once_and_never_against_itself(size):
    rounds = spread([Contender(id) for id in range(1, 17)], 16, size, random.Random(0))
    assert [len(set(round)) for round in rounds] == [size] * 16
    assert len(turns(rounds)) == 16


def test_the_seed_alone_decides_and_not_the_fields_order():
    first = spread(LINEAGE, 20, 2, random.Random(1))
    assert spread(LINEAGE[::-1], 20, 2, random.Random(1)) == first
    assert spread(LINEAGE, 20, 2, random.Random(2)) != first


def test_the_leaders_play_most_and_the_oldest_still_play():
    played = turns(spread(LINEAGE, 800, 2, random.Random(0)))
    assert {id for id, _ in played.most_common(2)} == {39, 40}
    assert min(played[each.id] for each in LINEAGE) >= 800 * 2 / 40 / 2


def test_matches_already_ordered_count_as_played():
    field = [*LINEAGE, Contender(50), Contender(51, pending=200)]
    assert [round[0] for round in spread(field, 8, 2, random.Random(0))] == [50] * 8


def test_a_bot_that_never_wins_does_not_take_every_round():
    field = [Contender(99, 500, -900.0, 400.0, bot=True), *LINEAGE]
    assert turns(spread(field, 400, 2, random.Random(0)))[99] < 40


def test_a_league_under_the_scheduler_finds_its_best_and_starves_nobody():
    elo = np.array([*np.linspace(-300, 200, 11), 260])
    *_, (fit, entries) = scheduled(elo, 2, [100] * 8, np.random.default_rng(0))
    matches = np.bincount(entries.snapshot)
    assert fit.ratings[11].p_best > 0.95
    assert matches[11] > 1.5 * np.median(matches) > 0
    assert matches.min() > matches.mean() / 2


def test_a_placement_meets_each_bot_twice_and_resumes_where_it_stopped():
    field = [Contender(98, bot=True), Contender(99, bot=True), *LINEAGE]
    assert place(50, field, 0, 4, 2, random.Random(0)) == [(50, 98), (50, 99)] * 2
    assert place(50, field, 3, 1, 2, random.Random(0)) == [(50, 99)]
    [table] = place(50, field, 0, 1, 8, random.Random(0))
    assert (table[:3], len(set(table))) == ((50, 98, 99), 8)


def test_a_newcomer_meets_the_strong_until_a_fit_says_otherwise():
    def opponents(field):
        return np.median([other for _, other in place(50, field, 0, 200, 2, random.Random(0))])

    assert opponents([*LINEAGE, Contender(50, 20, 0.0, 80.0)]) < 17 < 24 < opponents(LINEAGE)


def test_the_first_snapshot_is_placed_against_the_only_bot():
    assert place(2, [Contender(1, bot=True)], 0, 5, 2, random.Random(0)) == [(2, 1)] * 5


def test_a_fits_placeholder_for_the_unplayed_is_not_taken_for_a_rating():
    ratings = refit(record((1, 2, 3, 1)), ranked=[1, 2, 3]).ratings
    assert Contender.rated(3, ratings[3], 0) == Contender(3)
    assert Contender.rated(1, ratings[1], 4).elo == ratings[1].elo


def test_partners_are_mostly_strong_and_need_no_fit():
    rng = random.Random(0)
    assert np.median([partner(LINEAGE, rng) for _ in range(100)]) > 33
    assert partner([replace(LINEAGE[0], elo=None)], rng) == 1


def test_a_round_cannot_be_larger_than_the_field():
    with pytest.raises(BadInput, match="rounds of 8 from 3"):
        spread(LINEAGE[:3], 1, 8, random.Random(0))
