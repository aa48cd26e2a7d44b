"""Which files load, and what a policy says of input that it cannot use."""

import json

import numpy as np
import pyspiel
import pytest
from gymnasium.spaces import Box, Dict, Discrete

from selfplay_league import load_policy
from selfplay_league.checkpoints.checkpoint import write_checkpoint, write_state_dict
from selfplay_league.checkpoints.onnx_export.writing import write_onnx
from selfplay_league.checkpoints.submission import Submission, write_submission
from selfplay_league.core.errors import BadInput
from selfplay_league.core.plugins import Plugin
from selfplay_league.core.settings import PlaySettings
from selfplay_league.games.game import open_game
from tests.released.data_folder import FOLDERS
from tests.support import games, theirs
from tests.support.networks import opinionated
from tests.support.theirs import CARTPOLE, named_game


@pytest.fixture
def saved(tmp_path):
    def save(game, write=write_checkpoint, **settings):
        game = named_game(game) if isinstance(game, str) else game
        (tmp_path / "policy").write_bytes(write(opinionated(game, **settings), game.spec.name))
        return tmp_path / "policy"

    return save


def state_after(name, *actions):
    state = pyspiel.load_game(name).new_initial_state()
    for action in actions:
        state.apply_action(action)
    return state


def test_every_format_of_a_download_plays_alike_from_one_seed(saved):
    def moves(write):
        policy = load_policy(saved(CARTPOLE, write, memory="gru"), seed=1)
        return [policy.act(each) for each in np.random.default_rng(0).normal(size=(40, 4))]

    assert moves(write_checkpoint) == moves(write_state_dict) == moves(write_onnx)
    assert set(moves(write_checkpoint)) == {0, 1}


def test_a_checkpoint_of_the_first_release_plays():
    folder = FOLDERS / "0.1.0"
    answers = json.dumps(json.loads((folder / "answers.json").read_text()))
    files = [each for each in folder.glob("files/*") if f'"digest": "{each.name}"' in answers]
    snapshots = [each for each in files if b"tic_tac_toe" in each.read_bytes()]
    assert snapshots
    for file in snapshots:
        assert load_policy(file).act(state_after("tic_tac_toe", 0, 1, 2, 4, 3, 5, 7)) in (6, 8)


def test_files_that_are_no_download_are_refused_and_not_run(tmp_path):
    source = f"open({str(tmp_path / 'ran')!r}, 'w')\ndef make_policy(role, weights): ..."
    files = {
        "runs only confined": write_submission(Submission("general", source, {})),
        "does not say which game": theirs.saved(theirs.ppo_agent().state_dict()),
        "post it to a league": theirs.exported(theirs.mlp(4, 2), theirs.observations(4)),
        "code and not weights": theirs.saved(theirs.Calls(open, str(tmp_path / "ran"), "w")),
        "is empty": b"",
    }
    for complaint, data in files.items():
        (tmp_path / "file").write_bytes(data)
        with pytest.raises(BadInput, match=f"file: .*{complaint}"):
            load_policy(tmp_path / "file")
    assert not (tmp_path / "ran").exists()
    with pytest.raises(BadInput, match="cannot read"):
        load_policy(tmp_path / "missing")


def test_a_plugin_must_be_named(saved):
    with pytest.raises(BadInput, match="plugin:Nested is in a plugin; say which with `plugin`"):
        load_policy(saved(games.open_ours("Nested")))


def test_options_are_asked_for_where_the_file_cannot_tell_the_form_of_an_action(saved):
    plugin = Plugin()

    @plugin.game
    def dial(size=2):
        return theirs.Noise(Box(0, 1, (2,)), Dict(turn=Discrete(size, start=10)))

    file = saved(open_game("plugin:dial", {"size": 3}, plugin=plugin))
    with pytest.raises(BadInput, match="give `load_policy` the league's `options`"):
        load_policy(file, plugin=plugin)
    with pytest.raises(BadInput, match=r"among \[3\], but those of plugin:dial are .* \[4\]"):
        load_policy(file, plugin=plugin, options={"size": 4})
    assert load_policy(file, plugin=plugin, options={"size": 3}).act([0, 1])["turn"] in (10, 11, 12)


def test_a_role_is_asked_for_where_it_changes_the_action(saved):
    plugin = Plugin()

    @plugin.game
    class Sides(games.Relay):
        def action_space(self, agent):
            return Discrete(3, start=10 if agent.startswith("red") else 20)

    game = open_game("plugin:Sides", play=PlaySettings(cooperative=False), plugin=plugin)
    file = saved(game, role="blue")
    shown = {"clock": [0], "action_mask": [0, 1, 0]}
    with pytest.raises(BadInput, match="any of the roles red, blue"):
        load_policy(file, plugin=plugin).act(shown)
    assert load_policy(file, plugin=plugin).act(shown, seat="red_1") == 11
    blue = load_policy(file, plugin=plugin, role="blue")
    assert blue.act(shown) == 21
    assert blue.act(shown, legal=[1, 0, 0]) == 20
    with pytest.raises(BadInput, match="plays blue_0, blue_1, and not red_0"):
        blue.act(shown, seat="red_0")


@pytest.mark.parametrize(
    ("game", "arguments", "complaint"),
    [
        (CARTPOLE, [np.zeros((2, 4))], r"should have the shape \[4\], but has \[2, 4\]"),
        (CARTPOLE, [(np.zeros(4), {})], "should be numbers"),
        ("gymnasium:Blackjack-v1", [{"x": 1}], r"have observation/0 .* \['observation/x'\]"),
        (CARTPOLE, [[0, np.nan, 0, 0]], "should be finite"),
        (CARTPOLE, [np.zeros(4), [0, 0]], "allows no action"),
        (CARTPOLE, [np.zeros(4), []], "should have 2 flags, but has 0"),
        (CARTPOLE, [np.zeros(4), 1], "should be a mask"),
        (CARTPOLE, [np.zeros(4), None, 1], "that has 1, so none is 1"),
        (CARTPOLE, [np.zeros(4), None, -1], "a number from 0, and not -1"),
        (CARTPOLE, [np.zeros(4), None, "playr"], "unknown seat"),
        ("gymnasium:Taxi-v4", [3], r"give `legal`: info\['action_mask'\]"),
        ("gymnasium:Taxi-v4", [500, np.ones(6)], "from 0 to 499, not 500"),
        ("gymnasium:Taxi-v4", [3, [0, 2, 3]], "`legal` is a mask"),
        ("openspiel:connect_four", [np.zeros(126), np.ones(7)], "give it the state itself"),
        ("openspiel:connect_four", [state_after("tic_tac_toe")], "should have egocentric"),
        ("openspiel:tic_tac_toe", [np.zeros(27)], "give `legal`"),
        ("openspiel:tic_tac_toe", [state_after("tic_tac_toe"), [4]], "differs from the state's"),
        ("openspiel:tic_tac_toe", [state_after("tic_tac_toe", 0, 3, 1, 4, 2)], "match is over"),
        ("openspiel:kuhn_poker", [state_after("kuhn_poker")], "chance moves"),
        ("openspiel:kuhn_poker", [np.zeros(11), [0, 1]], "a mask or a list of actions"),
    ],
)
def test_a_mistaken_call_says_what_is_wrong(saved, game, arguments, complaint):
    with pytest.raises(BadInput, match=complaint):
        load_policy(saved(game)).act(*arguments)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_classic_games_board_is_taken_apart_from_its_mask_and_not_without_it(saved):
    file = saved("pettingzoo:classic/connect_four_v3")
    shown = {"observation": np.ones((6, 7, 2), np.int8), "action_mask": np.arange(7) % 2}
    whole = load_policy(file, seed=0)
    apart = load_policy(file, seed=0)
    for _ in range(10):
        assert apart.act(shown["observation"], shown["action_mask"]) == whole.act(shown)
    with pytest.raises(BadInput, match="should have observation/observation"):
        apart.act(shown["observation"])


def test_a_search_needs_the_state(saved):
    policy = load_policy(saved("openspiel:tic_tac_toe", plays="search-32"))
    state = state_after("tic_tac_toe", 0, 3, 1, 4)
    assert policy.act(state, state.legal_actions()) == 2
    with pytest.raises(BadInput, match="so give it the game's state"):
        policy.act(state.observation_tensor(), state.legal_actions_mask())


def test_seats_are_not_guessed_in_a_league_that_declared_its_roles(saved):
    roles = {"even": ["player_0", "player_2"], "odd": ["player_1", "player_3"]}
    game = open_game("openspiel:kuhn_poker", {"players": 4}, PlaySettings(roles=roles))
    policy = load_policy(saved(game, role="even"))
    with pytest.raises(BadInput, match="give the league file as `game`"):
        policy.act(state_after("kuhn_poker(players=4)", 0, 1, 2, 3))
