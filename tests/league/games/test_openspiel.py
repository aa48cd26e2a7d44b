import importlib
from dataclasses import replace
from functools import cache

import numpy as np
import pyspiel
import pytest

from selfplay_league.core.errors import BadInput
from selfplay_league.core.settings import PlaySettings
from selfplay_league.games.adapter import Wants
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import Fixture, plan_round
from selfplay_league.play.evaluation import evaluate
from selfplay_league.play.loop import MatchRunner
from selfplay_league.play.referee import Referee
from selfplay_league.policies.random_bot import RandomBot

GAMES = sorted(
    kind.short_name
    for kind in pyspiel.registered_games()
    if kind.dynamics != pyspiel.GameType.Dynamics.MEAN_FIELD
    and kind.default_loadable
    and (kind.provides_observation_tensor or kind.provides_information_state_tensor)
    and not kind.short_name.startswith(("python_", "chat_"))  # there only if they were imported
    and kind.short_name != "crossword"  # it claims a tensor, and has none
)
LONG = {"chinese_checkers", "cursor_go"}


@cache
def opened(name):
    return open_game(f"openspiel:{name}")


@pytest.mark.parametrize("name", sorted(set(GAMES) - LONG))
def test_every_game_shows_and_pays_what_openspiel_does(name):
    game = opened(name)
    leaf = game.spec.role().encoding[0]
    arena = game.arena(2, Wants([leaf]))
    read = "information_state_tensor" if leaf == "information_state" else "observation_tensor"

    class Checker(RandomBot):
        def act(self, turn):
            state, seat = arena.states[turn.copies[-1]], int(turn.seats[-1])
            assert state.is_simultaneous_node() or seat == state.current_player()
            assert np.flatnonzero(turn.legal[-1]).tolist() == sorted(set(state.legal_actions(seat)))
            shown = turn.observation[leaf][-1].ravel()
            assert shown.tolist() == getattr(state, read)(seat)
            return super().act(turn)

    paid, matches = np.zeros((2, game.spec.seats)), []
    runner = MatchRunner(arena, {1: Checker()}, Referee(game))
    for tick in runner.play(Fixture((1,) * game.spec.seats, seed) for seed in range(2)):
        paid += tick.after.roles["player"].reward
        matches += tick.finished
    assert len(matches) == 2
    for match in matches:
        assert match.scores == arena.states[match.number].returns()
        assert paid[match.number] == pytest.approx(match.scores, abs=1e-3)


@pytest.mark.parametrize("name", GAMES)
def test_every_game_that_lists_the_search_bot_can_be_searched(name):
    game = replace(opened(name), play=PlaySettings(max_steps=1))
    random, *searches = game.spec.role().bots
    assert random == "random"
    assert searches in ([], *([f"mcts-{strength}"] for strength in (100, 50, 25, 10, 5)))
    if searches or game.adapter.has_bot("mcts-2"):
        arena = game.arena(1)
        runner = MatchRunner(arena, {1: game.adapter.bot("mcts-2", arena)}, Referee(game))
        [tick] = runner.play([Fixture((1,) * game.spec.seats, 0)])
        [(_, turn, choice)] = tick.moves
        assert turn.legal[0, choice.actions[0, 0]]


def test_a_python_game_that_was_registered_has_no_search_bot():
    importlib.import_module("open_spiel.python.games.tic_tac_toe")
    game = open_game("openspiel:python_tic_tac_toe")
    assert game.spec.role().bots == ("random",)
    assert not game.adapter.has_bot("mcts-2")


def test_chance_follows_the_games_probabilities():
    game = open_game("openspiel:kuhn_poker")
    matches = evaluate(game, {1: "random"}, [Fixture((1, 1), seed) for seed in range(20_000)])
    # Uniform play is worth 1/8 to the first seat; a match's standard deviation is 1.45.
    assert np.mean([match.scores[0] for match in matches]) == pytest.approx(0.125, abs=0.035)


@pytest.mark.parametrize(
    ("name", "options", "encoding"),
    [
        ("connect_four", {}, ("egocentric",)),
        ("connect_four", {"egocentric_obs_tensor": False}, ("observation", "seat")),
        ("tic_tac_toe", {}, ("observation", "seat")),
        ("leduc_poker", {}, ("information_state", "seat")),
    ],
)
def test_a_seat_is_shown_who_it_is_and_what_it_knows(name, options, encoding):
    assert open_game(f"openspiel:{name}", options).spec.role().encoding == encoding


def test_both_views_of_connect_four_can_be_shown_at_once(connect_four):
    arena = connect_four.arena(1, Wants(["egocentric", "observation", "seat"]))
    arena.reset([0], [0])
    arena.step({"player": np.array([[[3], [0]]])})
    shown = arena.step({"player": np.array([[[0], [4]]])}).roles["player"].observation
    state = pyspiel.load_game("connect_four").new_initial_state()
    state.apply_action(3)
    state.apply_action(4)
    assert shown["observation"][0, 0].ravel().tolist() == state.observation_tensor(0)
    assert shown["seat"][0].tolist() == [0, 1]
    first, second = shown["observation"][0, 0, :2], shown["egocentric"][0, 0, :2]
    np.testing.assert_array_equal(first[::-1], second)


def test_only_games_of_perfect_information_have_the_search_bot(connect_four):
    assert connect_four.spec.role().bots == ("random", "mcts-100")
    assert open_game("openspiel:kuhn_poker").spec.role().bots == ("random",)


def test_the_search_bot_beats_the_random_one(connect_four):
    role = connect_four.spec.role()
    fixtures = [
        fixture
        for seed in range(5)
        for fixture in plan_round(connect_four.spec, role, [1, 2], seed)
    ]
    matches = evaluate(connect_four, {1: "mcts-100", 2: "random"}, fixtures)
    assert [match.scores[match.fixture.lineup.index(1)] for match in matches] == [1] * 10


def test_options_reach_the_game():
    role = open_game("openspiel:connect_four", {"rows": 5, "columns": 6}).spec.role()
    assert (role.actions.choices, role.leaves["egocentric"].shape) == ((6,), (3, 5, 6))


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("openspiel:conect_four", {}, "did you mean 'connect_four'"),
        ("openspeil:connect_four", {}, "did you mean 'openspiel'"),
        ("connect_four", {}, "like 'openspiel:connect_four'"),
        ("openspiel:connect_four", {"row": 5}, "did you mean 'rows'"),
        ("openspiel:connect_four", {"rows": "five"}, "rows takes a value like 6, not 'five'"),
        ("openspiel:connect_four", {"rows": 2**40}, "rows is too large"),
        ("openspiel:kuhn_poker", {"players": 1}, "cannot be loaded"),
        ("openspiel:connect_four", {"rows": 0}, "with these options it has no actions, or nothing"),
        ("openspiel:mfg_crowd_modelling", {}, "mean-field"),
        ("openspiel:crossword", {}, "cannot be loaded"),
        ("openspiel:morpion_solitaire", {}, "no tensor"),
    ],
)
def test_a_game_that_cannot_work_says_why(name, options, cause):
    with pytest.raises(BadInput, match=cause):
        open_game(name, options)
