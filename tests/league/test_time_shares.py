import random
from collections import Counter

import pytest

from selfplay_league.matchmaking.schedule import Contender, place, spread
from selfplay_league.matchmaking.time_shares import Pace, time_shares


def test_a_slow_entrant_and_one_with_many_entries_get_three_times_the_median_time():
    usual = [Pace(id, id, 1) for id in range(4)]
    flood = [Pace(id, 10, 1) for id in range(10, 25)]
    shares = time_shares([*usual, Pace(5, 5, 60), *flood])
    assert {shares[id] for id in range(4)} == {1}
    assert 60 * shares[5] == pytest.approx(3)
    assert sum(shares[each.snapshot] for each in flood) == pytest.approx(3)


def test_nobody_is_held_back_for_milliseconds_or_where_all_are_slow():
    assert set(time_shares([Pace(1, 1, 0), Pace(2, 2, 0), Pace(3, 3, 0.1)]).values()) == {1}
    assert set(time_shares([Pace(1, 1, 100), Pace(2, 2, 200)]).values()) == {1}


@pytest.mark.parametrize("size", [2, 4])
def test_a_slow_leader_plays_only_its_share(size):
    field = [Contender(id, elo=0, error=50) for id in range(6)]
    field.append(Contender(9, elo=100, error=50, share=0.1))
    played = Counter(id for round in spread(field, 600, size, random.Random(0)) for id in round)
    usual = sum(played[id] for id in range(6)) / 6
    assert played[9] == pytest.approx(0.1 * usual, rel=0.2)


def test_a_newcomer_is_placed_among_those_with_time_left_if_they_are_enough():
    slow = Contender(3, matches=40, share=0.01)
    field = [Contender(1, bot=True), Contender(2, matches=50), slow]
    assert all(3 not in round for round in place(4, field, 0, 30, 2, random.Random(0)))
    assert all(3 in round for round in place(4, field, 0, 30, 4, random.Random(0)))
    assert all(len(set(round)) == 2 for round in place(3, field, 0, 30, 2, random.Random(0)))
