import random
from collections import Counter
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfplay_league.games.spec import RoleSpec
from selfplay_league.matchmaking import pairings
from selfplay_league.matchmaking.lineups import LEARNER, plan_round, training_fixtures
from selfplay_league.matchmaking.opponents import draw_opponents
from selfplay_league.matchmaking.pairings import Contender
from selfplay_league.settings import OpponentSettings


def role(seats, competitive=True):
    return RoleSpec(
        name="player",
        seats=range(seats),
        leaves={},
        encoding=(),
        actions=2,
        competitive=competitive,
    )


@given(st.integers(2, 128), st.integers(2, 8))
def test_in_a_round_every_contender_has_every_seat_once_on_one_seed(seats, count):
    contenders = list(range(1, count + 1))
    fixtures = plan_round(role(seats), contenders, seed=9)
    assert {fixture.seed for fixture in fixtures} == {9}
    assert all(len(set(fixture.lineup)) > 1 for fixture in fixtures)
    for seat in range(seats):
        assert sorted(fixture.lineup[seat] for fixture in fixtures) == contenders


def test_where_seats_do_not_compete_each_contender_plays_its_own_match():
    assert [f.lineup for f in plan_round(role(2, False), [7, 8], 0)] == [(7, 7), (8, 8)]


def test_training_lineups_follow_the_mirror_share_and_use_both_seats():
    fixtures = training_fixtures(role(2), [5], 0.5, 0, random.Random(0))
    counts = Counter(fixture.lineup for fixture in islice(fixtures, 4000))
    shares = {lineup: count / 4000 for lineup, count in counts.items()}
    expected = {(LEARNER, LEARNER): 0.5, (LEARNER, 5): 0.25, (5, LEARNER): 0.25}
    assert shares == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize(
    ("sampler", "reachable"), [("latest", [19]), ("window", range(14, 20)), ("uniform", range(20))]
)
def test_a_sampler_draws_evenly_from_its_part_of_the_menagerie(sampler, reachable):
    settings, rng = OpponentSettings(sampler=sampler, window=6, at_once=3), random.Random(0)
    draws = [draw_opponents(range(20), settings, rng) for _ in range(2000)]
    counts = Counter(snapshot for drawn in draws for snapshot in drawn)
    assert all(len(set(drawn)) == min(3, len(reachable)) for drawn in draws)
    assert sorted(counts) == list(reachable)
    assert max(counts.values()) < 1.4 * min(counts.values())


FIELD = [Contender(1, 0, 500, True), Contender(2, 10, 40, False), Contender(3, 40, 0, False)]


def test_a_newcomer_meets_the_anchors_and_mostly_the_strongest():
    pairs = pairings.place(9, FIELD, 20, random.Random(0))
    opponents = Counter(opponent for _, opponent in pairs)
    assert [first for first, _ in pairs] == [9] * 20
    assert opponents[1] == 2
    assert opponents[3] > 15


def test_extra_rounds_go_to_whoever_has_played_least():
    pairs = pairings.spread(FIELD, 10, random.Random(0))
    assert [first for first, _ in pairs] == [3] * 10
    assert all(second != 3 for _, second in pairs)
