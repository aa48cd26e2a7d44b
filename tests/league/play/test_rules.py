import os

import pytest

from selfplay_league.core.errors import GameFault
from selfplay_league.core.settings import PlaySettings
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.evaluation import evaluate, evaluate_part
from tests.support.games import open_ours
from tests.support.inspection import report_on

TEAMS = [["red_0", "red_1"], ["blue_0", "blue_1"]]


def play(game, count=1, copies=1, key=1):
    fixtures = [Fixture((key,) * game.spec.seats, seed) for seed in range(count)]
    return evaluate(game, {key: "highest" if key == 2 else "random"}, fixtures, copies)


@pytest.mark.parametrize(
    ("rules", "scores"),
    [
        ({}, [4, 9, 7, 2]),
        ({"teams": TEAMS}, [5.5, 5.5, 5.5, 5.5]),
        ({"score": "win"}, [0, 1, 0, 0]),
        ({"score": "win", "teams": TEAMS}, [0.5, 0.5, 0.5, 0.5]),
        ({"score": "info:lived"}, [2, 5, 5, 4]),
        ({"score": "info:lived", "processes": 2}, [2, 5, 5, 4]),
        ({"score": "info:lived", "teams": TEAMS}, [3.5, 4.5, 3.5, 4.5]),
    ],
)
def test_the_league_says_how_a_match_is_scored_and_returns_stay_the_games(rules, scores):
    matches = play(open_ours("Relay", **rules), count=3, copies=2, key=2)
    assert [(match.scores, match.returns) for match in matches] == [(scores, [4, 9, 7, 2])] * 3


def test_a_missing_info_key_names_the_seat_and_the_keys():
    with pytest.raises(
        GameFault, match=r"seat 'red_0'.*info\['kills'\], but its keys are \['lived"
    ):
        play(open_ours("Relay", score="info:kills"))


def test_metrics_are_measured_for_every_seat():
    [match] = play(open_ours("Relay", metrics="lifespan"), key=2)
    assert match.metrics[::3] == [{"lived": 2, "paid": 4}, {"lived": 4, "paid": 2}]


def test_a_game_that_keeps_state_gets_a_fresh_copy_for_each_rated_match():
    reused, fresh = (open_ours("Counter", max_steps=2, keeps_state=flag) for flag in (False, True))
    assert [match.scores for match in play(reused, 3)] == [[2], [4], [6]]
    assert [match.scores for match in play(fresh, 3)] == [[2], [2], [2]]


def test_a_step_limit_cuts_any_game_short():
    game = open_game("openspiel:chess", play=PlaySettings(max_steps=7))
    assert [(match.steps, match.scores) for match in play(game, 5, 2)] == [(7, [0, 0])] * 5


def test_copies_really_run_in_other_processes():
    game = open_ours("Counter", max_steps=1, processes=2, metrics="process")
    pids = {match.metrics[0]["pid"] for match in play(game, 4, copies=4)}
    assert len(pids - {os.getpid()}) == 2


@pytest.mark.parametrize(("round_seconds", "rounds"), [(0.001, 50), (4, 5), (100, 1)])
def test_a_part_plays_as_many_whole_rounds_as_fit(tic_tac_toe, round_seconds, rounds):
    now, planned = [0], [[Fixture((1, 1), seed)] * 2 for seed in range(50)]

    class Timed(list):
        def __getitem__(self, chosen):
            now[0] += round_seconds * len(planned[chosen])
            return planned[chosen]

    matches = evaluate_part(
        tic_tac_toe, {1: "random"}, Timed(planned), 64, 20, clock=lambda: now[0]
    )
    assert [match.fixture for match in matches] == [f for round in planned[:rounds] for f in round]


@pytest.mark.parametrize(
    ("open_", "verdict"),
    [
        (lambda: open_game("gymnasium:CartPole-v1"), "yes"),
        (lambda: open_ours("Counter", max_steps=2), "only in a fresh copy"),
        (lambda: open_game("pufferlib:ocean/bandit"), "only alone"),
        (lambda: open_game("pufferlib:ocean/spaces", {}, PlaySettings(check_bounds=False)), "no;"),
    ],
)
def test_inspection_tells_how_deterministic_a_game_is(open_, verdict):
    assert report_on(open_(), matches=3, copies=2)[-1].startswith(f"determinism: {verdict}")


@pytest.mark.parametrize("roles", [{}, {"player": ("a", "b")}])
def test_inspection_says_when_names_alone_keep_seats_from_self_play(roles):
    report = report_on(open_ours("Faulty", roles=roles), matches=1, copies=1)
    assert any("set play.roles" in line for line in report) == (not roles)
