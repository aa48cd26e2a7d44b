import random

import pytest

from selfplay_league.core.settings import RatingSettings
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.placement import matches_in_all, plan_placement
from selfplay_league.matchmaking.schedule import Contender

FIELD = [Contender(1, bot=True), Contender(2, bot=True), Contender(3), Contender(4)]


def planned(game, played, wanted, most_rounds=100, **rules):
    """For newcomer 4, who has had `played` of its own `wanted` matches."""
    role = open_game(game).spec.role()
    rules = RatingSettings(**rules)
    return plan_placement(
        4,
        FIELD,
        role,
        rules,
        played=matches_in_all(played, role, rules),
        wanted=matches_in_all(wanted, role, rules),
        most_rounds=most_rounds,
        rng=random.Random(0),
    )


@pytest.mark.parametrize(("mode", "rounds"), [("pvp", 4), ("pve", 8)])
def test_a_newcomer_needs_twice_the_rounds_where_contenders_do_not_meet(mode, rounds):
    groups = planned("openspiel:tic_tac_toe", played=0, wanted=8, mode=mode)
    assert len(groups) == rounds
    assert groups[:4] == [(4, 1), (4, 2)] * 2


def test_a_placement_goes_on_where_it_stopped_and_ends_with_a_whole_round():
    assert planned("openspiel:tic_tac_toe", played=2, wanted=7) == [(4, 2), (4, 1), (4, 2)]
    assert planned("openspiel:tic_tac_toe", played=2, wanted=7, most_rounds=1) == [(4, 2)]
    assert planned("openspiel:tic_tac_toe", played=8, wanted=7) == []


def test_by_tasks_a_newcomer_meets_its_betters_as_often_as_bots_and_equals():
    field = [
        Contender(1, 99, -2000, 9, bot=True),
        Contender(2, 99, 0, 9),
        Contender(3, 99, 2000, 9),
    ]
    groups = plan_placement(
        4,
        [*field, Contender(4, 99, 0, 9)],
        open_game("openspiel:tic_tac_toe").spec.role(),
        RatingSettings(measure="tasks"),
        played=0,
        wanted=600,
        most_rounds=300,
        rng=random.Random(0),
    )
    assert all(75 < groups.count((4, rival)) < 125 for rival in (1, 2, 3))
