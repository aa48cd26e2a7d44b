"""The forms in which a plugin's game may come, and what is said of those that cannot play."""

import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, Tuple

from selfplay_league.core.errors import BadInput, GameFault
from selfplay_league.core.plugins import Plugin
from selfplay_league.games.environments.options import call_with_options
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.evaluation import evaluate
from tests.support import their_games
from tests.support.games import open_made


def play(game, count=1):
    fixtures = [Fixture((1,) * game.spec.seats, seed) for seed in range(count)]
    return evaluate(game, {1: "random"}, fixtures)


def test_spaces_may_come_from_methods():
    game = open_game("plugin:SpacesByMethod", plugin=their_games.plugin)
    assert play(game)[0].returns == [1, -1]


def test_a_method_goes_before_the_attribute_as_in_rllib():
    class Uneven(their_games.SpacesByMethod):
        action_space = Discrete(2)

        def get_action_space(self, agent_id):
            return Discrete(5) if agent_id == "p1" else None

    assert [role.actions.choices for role in open_made(Uneven).spec.roles] == [(2,), (5,)]


def test_a_game_with_no_spaces_is_told_how_to_give_them():
    class Bare(their_games.MultiAgentEnv):
        possible_agents = ("p0", "p1")

    with pytest.raises(GameFault, match=r"'p0' has no observation_space.*get_observation_space"):
        open_made(Bare)


def test_a_game_that_cannot_step_an_ended_agent_is_told_the_rule():
    rule = r"TypeError.*an agent that has ended is stepped once more, with None"
    with pytest.raises(GameFault, match=rule):
        open_game("plugin:NoDeadStep", plugin=their_games.plugin)


@pytest.mark.parametrize(
    ("make", "options", "expected"),
    [
        (lambda config_dict: config_dict, {"size": 3}, {"size": 3}),
        (lambda config_dict: config_dict, {}, {}),
        (lambda config_dict=None, render_mode=None: config_dict, {"size": 3}, {"size": 3}),
        (lambda *, env_cfg: env_cfg, {"size": 3}, {"size": 3}),
        (lambda params=None: params, {"size": 3}, {"size": 3}),
        (lambda config=None, size=1: config, {"size": 3}, {"size": 3}),
        (lambda config_dict: config_dict, {"config_dict": {"size": 3}}, {"size": 3}),
        (lambda params=None, size=1: (params, size), {"size": 3}, (None, 3)),
        (lambda cfg="small": cfg, {}, "small"),
        (lambda **config: config, {"size": 3}, {"size": 3}),
    ],
)
def test_options_go_in_as_one_dict_or_as_keywords(make, options, expected):
    assert call_with_options(make, options) == expected


@pytest.mark.parametrize("make", [lambda size=1: size, lambda config_path=None: config_path])
def test_a_misspelt_option_is_not_taken_for_a_config(make):
    with pytest.raises(TypeError, match="unexpected keyword argument 'sise'"):
        call_with_options(make, {"sise": 3})


class Foragers(gymnasium.Env):
    """Each is paid its pick, and may not pick 0. The first leaves a step before the second."""

    observation_space = Tuple([Dict(clock=Discrete(9), action_mask=MultiBinary(2))] * 2)
    action_space = Tuple([Discrete(2)] * 2)

    def __init__(self, config_dict=None):
        self.steps = (config_dict or {}).get("steps", 2)

    def reset(self, seed=None, options=None):
        self.clock = 0
        return self._observe(), {}

    def _observe(self):
        return ({"clock": self.clock, "action_mask": np.int8([0, 1])},) * 2

    def step(self, actions):
        self.clock += 1
        ended = [self.clock >= self.steps - 1, self.clock >= self.steps]
        assert actions == (1, 1) or (ended[0] and actions[1] == 1)
        rewards = (actions[0], 10 * actions[1])
        return self._observe(), rewards, ended, False, {"food": [3, 4], "clock": self.clock}


def test_a_tuple_of_observations_actions_and_rewards_is_a_seat_for_each():
    own = Plugin()
    own.game(Foragers)
    game = open_game("plugin:Foragers", {"steps": 4}, plugin=own)
    assert game.spec.seat_names == ("agent_0", "agent_1")
    assert [(match.returns, match.steps) for match in play(game, 3)] == [([3, 40], 7)] * 3


@pytest.mark.parametrize(("key", "scores"), [("food", [3, 4]), ("clock", [2, 2])])
def test_the_info_of_a_tuple_game_is_dealt_out_or_shared(key, scores):
    assert play(open_made(Foragers, score=f"info:{key}"))[0].scores == scores


def test_a_registered_tuple_game_plays_by_its_id(monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Foragers-v0", Foragers)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    assert play(open_game("gymnasium:Foragers-v0"))[0].returns == [1, 20]


def test_lists_of_spaces_in_the_older_manner_play_and_are_seeded():
    class Older:
        observation_space = (Box(0, 9, (2,)),) * 2
        action_space = (Discrete(2),) * 2

        def seed(self, seed):
            self.prize = seed

        def reset(self):
            return [[0, 0], [1, 1]]

        def step(self, actions):
            return [[0, 0], [1, 1]], [self.prize, 1], [True, True], {}

    assert [match.returns for match in play(open_made(Older), 2)] == [[0, 1], [1, 1]]


def test_tuple_spaces_with_one_reward_stay_one_seat():
    class Alone(Foragers):
        observation_space = Tuple([Discrete(9)] * 2)

        def reset(self, seed=None, options=None):
            return (0, 0), {"action_mask": [0, 1, 0, 1]}

        def step(self, actions):
            assert actions == (1, 1)
            return (0, 0), 5, True, False, {}

    assert play(open_made(Alone))[0].returns == [5]


def test_too_few_rewards_are_counted():
    class Short(Foragers):
        def step(self, actions):
            return self._observe(), [1], True, False, {}

    with pytest.raises(GameFault, match="rewards should be 2, one for each agent"):
        open_made(Short)


def test_the_plugin_that_the_refusal_of_a_module_shows_does_play():
    name = "gymnasium.envs.classic_control:CartPole-v1"
    with pytest.raises(BadInput, match=r"@plugin\.game.*plugin:my_game") as refusal:
        open_game(f"gymnasium:{name}")
    shown = {"gymnasium": gymnasium}
    exec(str(refusal.value).split("`")[3], shown)
    assert play(open_made(shown["my_game"])) == play(open_game("gymnasium:CartPole-v1"))


def test_hanabi_names_the_package_that_it_lacks_and_not_the_one_in_its_advice(monkeypatch):
    class Absent:
        def find_spec(self, name, *_):
            if name == "shimmy":
                raise ModuleNotFoundError("No module named 'shimmy'", name=name)

    for module in [name for name in sys.modules if name.startswith("shimmy")]:
        monkeypatch.delitem(sys.modules, module)
    monkeypatch.setattr(sys, "meta_path", [Absent(), *sys.meta_path])
    with pytest.raises(GameFault, match="it needs shimmy, which is not installed"):
        open_game("pettingzoo:classic/hanabi_v5")


def test_a_fallbacks_own_error_is_not_put_down_to_the_import_before_it():
    def make():
        try:
            import a_faster_engine  # noqa: F401
        except ImportError:
            return 1 / 0

    with pytest.raises(GameFault, match=r"^making the game: ZeroDivisionError"):
        open_made(make)
