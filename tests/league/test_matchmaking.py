import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfplay_league.core.settings import OpponentSettings
from selfplay_league.core.spec import Actions, GameSpec, RoleSpec
from selfplay_league.matchmaking.lineups import FixtureQueue, plan_round, training_fixtures
from selfplay_league.matchmaking.opponents import LEARNER


def game_of(competitive=True, **sides_by_role):
    roles = [
        RoleSpec(
            name=name,
            seats=sorted(seat for side in sides for seat in side),
            sides=sides,
            leaves={},
            encoding=(),
            actions=Actions(choices=(2,)),
            competitive=competitive,
            bots=(),
        )
        for name, sides in sides_by_role.items()
    ]
    names = [str(seat) for role in roles for seat in role.seats]
    return GameSpec(name="game", version="1", seat_names=names, roles=roles, random_opening=0)


def alone(*seats):
    return [(seat,) for seat in seats]


def lineups(game, frozen, count=4000, **settings):
    settings = OpponentSettings(**settings)
    fixtures = training_fixtures(game, game.roles[0], frozen, settings, 0, random.Random(0))
    return Counter(fixture.lineup for fixture in FixtureQueue(fixtures).take(count))


@given(st.integers(2, 128), st.integers(2, 8))
def test_in_a_round_every_contender_has_every_seat_once_on_one_seed(seats, count):
    contenders, game = list(range(1, count + 1)), game_of(player=alone(*range(seats)))
    fixtures = plan_round(game, game.role(), contenders, seed=9)
    assert {fixture.seed for fixture in fixtures} == {9}
    assert all(len(set(fixture.lineup)) > 1 for fixture in fixtures)
    for seat in range(seats):
        assert sorted(fixture.lineup[seat] for fixture in fixtures) == contenders


def test_teams_are_filled_whole_and_other_roles_stay_the_same():
    game = game_of(player=[(0, 1), (2, 3)], ball=alone(4))
    fixtures = plan_round(game, game.roles[0], [7, 8], 0, {"ball": 3})
    assert [fixture.lineup for fixture in fixtures] == [(7, 7, 8, 8, 3), (8, 8, 7, 7, 3)]
    assert set(lineups(game, {"player": [5], "ball": [3]}, mirror=0)) == {
        (LEARNER, LEARNER, 5, 5, 3),
        (5, 5, LEARNER, LEARNER, 3),
    }


@given(st.integers(1, 9), st.integers(0, 2**53))
def test_where_seats_do_not_compete_contenders_get_the_same_seats_and_partners(seats, seed):
    game = game_of(False, crew=alone(*range(seats)), other=alone(seats))
    first, second = plan_round(game, game.roles[0], [7, 8], seed, {"crew": 1, "other": 2})
    assert first._replace(lineup=()) == second._replace(lineup=())
    assert [8 if key == 7 else key for key in first.lineup] == list(second.lineup)
    assert first.rated == tuple(seat for seat, key in enumerate(first.lineup) if key == 7)
    assert Counter(first.lineup) == Counter({7: (seats + 1) // 2, 1: seats // 2, 2: 1})


def test_a_team_is_never_split_even_where_teams_do_not_compete():
    game = game_of(False, red=[(0, 1)], blue=[(2, 3)])
    fixtures = plan_round(game, game.roles[0], [7, 8], 0, {"blue": 3})
    assert [fixture.lineup for fixture in fixtures] == [(7, 7, 3, 3), (8, 8, 3, 3)]
    found = lineups(game, {"red": [5], "blue": [3, 4]}, mirror=0)
    assert set(found) == {(LEARNER, LEARNER, 3, 3), (LEARNER, LEARNER, 4, 4)}


def test_training_lineups_follow_the_mirror_share_and_use_both_seats():
    counts = lineups(game_of(player=alone(0, 1)), {"player": [5]}, mirror=0.5)
    shares = {lineup: count / 4000 for lineup, count in counts.items()}
    expected = {(LEARNER, LEARNER): 0.5, (LEARNER, 5): 0.25, (5, LEARNER): 0.25}
    assert shares == pytest.approx(expected, abs=0.03)


def test_the_learner_takes_as_many_seats_as_it_is_given():
    game = game_of(False, pursuer=alone(*range(5)))
    counts = lineups(game, {"pursuer": [1, 2, 3]}, mirror=0, learner_seats=2)
    assert {lineup.count(LEARNER) for lineup in counts} == {2}
    assert len(counts) == 10 * 6


def test_training_fixtures_are_the_same_however_many_are_taken_at_a_time():
    game = game_of(player=alone(0, 1))

    def queue():
        frozen = {"player": [1, 2]}
        endless = training_fixtures(
            game, game.role(), frozen, OpponentSettings(), 4, random.Random(0)
        )
        return FixtureQueue(endless, limit=3000)

    piecemeal = queue()
    pieces = [list(piecemeal.take(count)) for count in (1, 0, 1023, 1500, 900, 5)]
    assert list(map(len, pieces)) == [1, 0, 1023, 1500, 476, 0]
    assert [fixture for piece in pieces for fixture in piece] == list(queue().take(4000))
