"""A plugin's own `pyspiel.Game`, written in Python and never registered."""

import random

import numpy as np
import pyspiel
import pytest

from selfplay_league.core.errors import GameFault
from selfplay_league.core.plugins import Plugin
from selfplay_league.core.progress import Budget
from selfplay_league.core.settings import LeagueSettings
from selfplay_league.games.adapter import Wants
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.evaluation import evaluate
from selfplay_league.play.film import Film
from selfplay_league.play.replays import record_match
from selfplay_league.training.part import PartPlan, train_part
from tests.support.games import open_made
from tests.support.inspection import report_on
from tests.support.networks import new_learner

Kind = pyspiel.GameType
FIXTURES = [Fixture((1, 1), seed) for seed in range(12)]


class Stones(pyspiel.Game):
    """Take one stone or two. Whoever takes the last wins."""

    chance = Kind.ChanceMode.DETERMINISTIC
    defaults = (("stones", 4), ("fault", ""))

    def __init__(self, params=None):
        kind = Kind(
            short_name="stones",
            long_name="Stones",
            dynamics=Kind.Dynamics.SEQUENTIAL,
            chance_mode=self.chance,
            information=Kind.Information.PERFECT_INFORMATION,
            utility=Kind.Utility.ZERO_SUM,
            reward_model=Kind.RewardModel.TERMINAL,
            max_num_players=2,
            min_num_players=2,
            provides_information_state_string=False,
            provides_information_state_tensor=False,
            provides_observation_string=False,
            provides_observation_tensor=True,
            parameter_specification=dict(self.defaults),
        )
        info = pyspiel.GameInfo(2, 0, 2, -1.0, 1.0, 0.0, 4)
        super().__init__(kind, info, dict(self.defaults) | (params or {}))

    def pile(self):
        return self.get_parameters()["stones"]

    def new_initial_state(self):
        return Pile(self)

    def make_py_observer(self, iig_obs_type=None, params=None):
        return Observer()


class Pile(pyspiel.State):
    def __init__(self, game):
        super().__init__(game)
        self.left = game.pile()
        self.fault = game.get_parameters()["fault"]
        self.mover = 0

    def current_player(self):
        return self.mover

    def _legal_actions(self, player):
        return [] if self.fault == "stuck" and self.mover else [0, 1][: self.left]

    def _apply_action(self, action):
        if self.fault == "raise":
            raise KeyError("north")
        self.left -= action + 1
        self.mover = 1 - self.mover

    def _action_to_string(self, player, action):
        return f"take {action + 1}"

    def is_terminal(self):
        return self.left == 0

    def returns(self):
        prize = np.nan if self.fault == "nan" else float(self.is_terminal())
        return [prize, -prize] if self.mover else [-prize, prize]

    def __str__(self):
        return f"{self.left} left"


class Observer:
    """Its tensor is of doubles, and a new one each time."""

    def __init__(self):
        self.tensor = np.zeros(2)
        self.dict = {"observation": self.tensor}

    def set_from(self, state, player):
        self.tensor = np.array([state.left / 4, player])


class Unseeded(Stones):
    chance = Kind.ChanceMode.SAMPLED_STOCHASTIC

    def pile(self):
        return random.randrange(1, 20)


class Seeded(Unseeded):
    defaults = (*Stones.defaults, ("seed", 0))

    def pile(self):
        return random.Random(self.get_parameters()["seed"]).randrange(1, 20)


def stones(**options):
    plugin = Plugin()
    plugin.game(Stones)
    return open_game("plugin:Stones", options, plugin=plugin)


def test_it_gets_its_options_and_shows_what_its_observer_does():
    arena = stones(stones=3).arena(1, Wants(["observation"]))
    arena.reset([0], [0])
    shown = arena.step({"player": np.float32([[[1], [0]]])}).roles["player"]
    assert shown.observation["observation"][0, 1].tolist() == [0.25, 1]
    assert shown.legal[0, 1].tolist() == [True, False]


def test_it_is_learned_and_replayed():
    game = stones()
    assert game.spec.role().bots == ("random",)
    learner = new_learner(game)
    settings = LeagueSettings(ppo={"batch": 256, "minibatch": 64, "learning_rate": 3e-3})
    train_part(learner, PartPlan(game, game.spec.role(), settings, Budget(steps=8000), seed=0))
    roster = {1: learner.network, 2: "random"}
    matches = evaluate(game, roster, [Fixture((1, 2), seed) for seed in range(40)])
    # The first seat can always win, and wins half at random.
    assert sum(match.scores[0] == 1 for match in matches) >= 34
    film = Film()
    match, _ = record_match(game, roster, Fixture((1, 2), 39), film=film)
    assert match.steps == matches[-1].steps
    assert film.to_bytes()


def test_sampled_chance_is_seeded_through_its_parameter():
    game = open_made(Seeded)
    matches = evaluate(game, {1: "random"}, FIXTURES, copies=5)
    assert matches == evaluate(game, {1: "random"}, FIXTURES, copies=1)
    arena = game.arena(8)
    arena.reset(range(8), range(8))
    assert len({state.left for state in arena.states}) > 3


def test_sampled_chance_with_no_seed_parameter_is_named():
    verdict = report_on(open_made(Unseeded), matches=2, copies=1)[-1]
    assert verdict.startswith("determinism: no; it samples its own chance")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("raise", r"the game, in a step: KeyError: 'north' \(in _apply_action"),
        ("stuck", r"after the actions \[\d\], player 1 has no legal action"),
        ("nan", r"`returns\(\)` should be finite, but holds nan"),
    ],
)
def test_its_fault_is_one_sentence(fault, cause):
    with pytest.raises(GameFault, match=cause):
        evaluate(stones(fault=fault), {1: "random"}, FIXTURES)
