import multiprocessing
import re
from importlib.metadata import PackageNotFoundError

import gymnasium
import pytest
from gymnasium.spaces import Box, Dict, Discrete, Text

from selfplay_league.core import libraries
from selfplay_league.core.errors import BadInput, GameFault
from selfplay_league.core.settings import PlaySettings
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play import referee
from selfplay_league.play.evaluation import evaluate
from tests.support.games import open_made, open_ours, plugin

B = "seat 'b', at step 3 with seed 7: "
BOTH = "seats 'a', 'b', at step 3 with seed 7: "
NAN = float("nan")


def play(fault, **rules):
    known = open_ours("Faulty").spec  # or probing the game would meet the fault first
    game = open_game(known.name, {"fault": fault}, PlaySettings(**rules), plugin, known)
    return evaluate(game, {1: "random"}, [Fixture((1, 1), 7)] * 2)


@pytest.mark.parametrize("processes", [1, 2])
@pytest.mark.parametrize(
    ("fault", "sentence"),
    [
        ({"pos": [0, 0, 7]}, B + "observation/body/pos[2] should be from -1 to 1, but is 7"),
        ({"pos": [0, NAN, 0]}, B + "observation/body/pos[1] should be finite, but is nan"),
        ({"pos": [0]}, B + "observation/body/pos should have the shape [3], but has [1]"),
        ({"pos": [[0], 0, 0]}, B + "observation/body/pos should be numbers, but is [[0], 0, 0]"),
        ({"pos": None}, B + "observation/body/pos should be numbers, but is None"),
        ({"kind": 4}, B + "observation/body/kind should be from 0 to 3, but is 4"),
        ({"kind": 1.5}, B + "observation/body/kind should be int64, but holds 1.5"),
        ("missing part", B + "observation/body should have the part 'pos', but has the keys ['ki"),
        ("no observation", B + "it must act, but was given no observation"),
        ({"action_mask": [0, 0]}, B + "action_mask allows no action"),
        ({"action_mask": [1, 1, 1]}, B + "action_mask should have 2 flags, but has 3"),
        ({"action_mask": [0, -1e9]}, B + "action_mask should hold 1 for legal and 0 for illegal"),
        ("cut short outside", B + "observation/body/kind should be from 0 to 3, but is 9"),
        ("list of infos", BOTH + "the infos should be a dict by agent"),
        ({"reward": "nan"}, B + "its reward should be a finite number, but is nan"),
        ({"reward": "-inf"}, B + "its reward should be a finite number, but is -inf"),
        ("stranger", "seat 'c', at step 3 with seed 7: unknown agent 'c'; choose from a, b"),
        ("four values", BOTH + "step should return (observation, reward, terminated, truncated, i"),
        ("raise", BOTH + "KeyError: 'north' (in step, games.py:"),
        ("hang", BOTH + "no answer in 0.5 s (in step, games.py:"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_fault_is_one_sentence_with_the_seat_and_the_cause(fault, sentence, processes):
    with pytest.raises(GameFault, match=f"^{re.escape(sentence)}"):
        play(fault, processes=processes, step_seconds=0.5 if fault == "hang" else 60)
    assert multiprocessing.active_children() == []


def test_a_games_process_that_dies_is_noticed():
    with pytest.raises(GameFault, match="died with status 7"):
        play("exit", processes=2)
    assert multiprocessing.active_children() == []


def test_a_games_process_that_locks_up_is_noticed(monkeypatch):
    monkeypatch.setattr("selfplay_league.games.processes._GRACE_SECONDS", 0)
    monkeypatch.setattr("selfplay_league.games.processes._CLOSING_SECONDS", 0)
    with pytest.raises(GameFault, match="native"):
        play("deadlock", processes=2, step_seconds=0.5)
    assert multiprocessing.active_children() == []


def test_bounds_can_be_waived_but_not_classes_or_nan():
    assert play({"pos": [0, 0, 7]}, check_bounds=False)[0].returns == [5, 5]
    for fault in ({"kind": 4}, {"pos": [0, NAN, 0]}):
        with pytest.raises(GameFault):
            play(fault, check_bounds=False)


def test_a_match_that_never_ends_names_the_setting(monkeypatch):
    monkeypatch.setattr(referee, "NEVER_ENDS", 50)
    with pytest.raises(GameFault, match=r"not ended in 50 steps; set play\.max_steps"):
        evaluate(open_ours("Counter"), {1: "random"}, [Fixture((1,), 0)])


def with_spaces(observation_space, action_space):
    def make():
        env = gymnasium.Env()
        env.observation_space, env.action_space = observation_space, action_space
        return env

    return make


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (with_spaces(Dict(say=Text(5)), Discrete(2)), "seat 'player': observation/say is Text"),
        (with_spaces(Discrete(2), Box(0, 10**6, (1,), int)), "action has over 100,000 options"),
        (with_spaces(Dict(), Discrete(2)), "nothing to observe"),
        (lambda: "a string", "it returned 'a string', which is no Gymnasium"),
        (lambda: 1 / 0, "making the game: ZeroDivisionError"),
    ],
)
def test_a_game_that_cannot_be_described_says_why(make, cause):
    with pytest.raises(GameFault, match=cause):
        open_made(make)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("gymnasium:Cartpole-v1", {}, "did you mean 'CartPole-v1'"),
        ("gymnasium:CartPole-v1", {"gravity": 1}, "unexpected keyword argument 'gravity'"),
        ("gymnasium:this:CartPole-v1", {}, "unknown Gymnasium game"),
        ("gymnasium:GymV26Environment-v0", {"env_id": "this:x"}, "unknown Gymnasium game"),
        ("pettingzoo:classic/rps_v1", {}, "did you mean 'rps_v2'"),
        ("pettingzoo:rps_v2", {}, "reads like 'pettingzoo:classic/rps_v2'"),
        ("pettingzoo:classic/..utils", {}, "unknown classic game"),
        ("pettingzoo:classic/chess_v6", {}, r"needs chess; run `pip install 'pettingzoo\[classic"),
        ("pufferlib:oceans/squared", {}, "did you mean 'ocean'"),
        ("pufferlib:ocean/square", {}, "did you mean 'squared'"),
        ("pufferlib:crafter/crafter", {}, "^pufferlib:crafter/crafter: it needs .* with pip$"),
        ("pufferlib:classic_control/this:x", {}, "reads like"),
        ("plugin:Rely", {}, "did you mean 'Relay'"),
    ],
)
def test_a_name_finds_a_known_game_and_never_imports_anything_else(name, options, cause, capsys):
    with pytest.raises(BadInput, match=cause):
        open_game(name, options, PlaySettings(), plugin)
    assert "Zen of Python" not in capsys.readouterr().out  # which `import this` prints


def test_a_missing_library_names_the_install_command(monkeypatch):
    def not_installed(name):
        raise PackageNotFoundError(name)

    monkeypatch.setattr(libraries, "version", not_installed)
    with pytest.raises(BadInput, match="mpe2 is not installed; run `pip install mpe2`"):
        open_game("pettingzoo:mpe2/simple_tag_v4")


def test_a_worker_whose_game_differs_from_the_leagues_refuses_to_play():
    known = open_game("pettingzoo:classic/rps_v2").spec
    with pytest.raises(GameFault, match="other seats or spaces on this worker"):
        open_game("pettingzoo:classic/rps_v2", {"num_actions": 5}, known=known)
