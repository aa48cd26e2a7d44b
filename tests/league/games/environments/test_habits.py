"""Environments as people really write them."""

from typing import ClassVar

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Discrete
from pettingzoo import AECEnv, ParallelEnv

from selfplay_league.core.errors import GameFault
from selfplay_league.core.plugins import Plugin
from selfplay_league.core.progress import Budget
from selfplay_league.core.settings import LeagueSettings
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.evaluation import evaluate
from selfplay_league.training.part import PartPlan, train_part
from tests.support.games import old_gym, open_made
from tests.support.networks import new_learner


def play(game, count=1):
    fixtures = [Fixture((1,) * game.spec.seats, seed) for seed in range(count)]
    return evaluate(game, {1: "random"}, fixtures)


def train(game, role, steps):
    learner, bots = new_learner(game, role=role), {r.name: {1: "random"} for r in game.spec.roles}
    settings = LeagueSettings(ppo={"batch": 256, "minibatch": 64})
    part = train_part(
        learner,
        PartPlan(game, game.spec.role(role), settings, Budget(steps=steps), seed=0, frozen=bots),
    )
    return part.progress


class Pair:
    possible_agents: ClassVar = ["hero", "friend"]

    def observation_space(self, agent):
        return Discrete(3, start=1)

    def action_space(self, agent):
        return Discrete(2)


class Martyr(Pair, ParallelEnv):
    """The hero may die at once, and is then paid 10 at the end. It is never taken off the list."""

    def reset(self, seed=None, options=None):
        self.agents, self.clock = list(self.possible_agents), 0
        return dict.fromkeys(self.agents, 1), {}

    def step(self, actions):
        self.clock += 1
        if self.clock == 1:
            self.died = bool(actions["hero"])
        assert self.clock == 1 or ("hero" in actions) != self.died
        over = self.clock == 3
        dones = {"hero": self.clock == 1 if self.died else over, "friend": over}
        return (
            dict.fromkeys(self.agents, 2),
            {"hero": over * (10 if self.died else 1)},
            dones,
            {},
            {},
        )


def test_the_dead_act_no_more_but_learn_from_what_they_are_paid():
    assert train(open_made(Martyr), "hero", 8000).mean_return > 9


def test_a_match_can_be_cut_short_before_a_seat_has_joined():
    class Late(Pair, ParallelEnv):
        possible_agents: ClassVar = ["player_0", "player_1"]

        def reset(self, seed=None, options=None):
            self.agents = ["player_0"]
            return {"player_0": 1}, {}

        def step(self, actions):
            return {"player_0": 2}, {"player_0": 1}, {}, {}, {}

    assert train(open_made(Late, max_steps=3), "player", 600).fraction == 1


def test_an_rllib_game_may_take_a_config_list_only_agents_and_forget_all():
    class MultiAgentEnv:
        observation_space, action_space = Discrete(2), Discrete(2)

        def __init__(self, env_config):
            self.agents, self.lives = ["a_0", "a_1"], env_config["lives"]

        def reset(self):
            self.clock = 0
            return dict.fromkeys(self.agents, 0)

        def step(self, actions):
            self.clock += 1
            dones = {a: self.clock == life for a, life in zip(self.agents, self.lives, strict=True)}
            return dict.fromkeys(self.agents, 1), dict.fromkeys(actions, 1), dones, {}

    plugin = Plugin()
    plugin.game(MultiAgentEnv)
    assert play(open_game("plugin:MultiAgentEnv", {"lives": [1, 4]}, plugin=plugin))[0].returns == [
        1,
        4,
    ]


@pytest.mark.parametrize("newest", [False, True])
def test_gym_games_of_later_years_are_seeded_too(newest):
    class Later(type(old_gym()).__base__):
        observation_space, action_space = old_gym().observation_space, old_gym().action_space

        def reset(self, seed=None, options=None):
            self.prize = self.prize if seed is None else seed
            return ([0], {}) if newest else [0]

        def step(self, action):
            return ([0], self.prize, True, False, {}) if newest else ([0], self.prize, True, {})

    assert [match.returns for match in play(open_made(Later), 3)] == [[0], [1], [2]]


def test_a_mask_may_come_from_a_method():
    class Masked(gymnasium.Env):
        observation_space, action_space = Discrete(1), Discrete(3)

        def reset(self, seed=None, options=None):
            return 0, {}

        def step(self, action):
            return 0, action, True, False, {}

        def action_masks(self):
            return [False, False, True]

    game = open_made(lambda: gymnasium.wrappers.TimeLimit(Masked(), 5))
    assert [match.returns for match in play(game, 20)] == [[2]] * 20


def test_a_game_may_reuse_its_observation_buffer():
    class Reusing(gymnasium.Env):
        observation_space, action_space = gymnasium.spaces.Box(0, 9, (1,)), Discrete(2)
        buffer = np.zeros(1, np.float32)  # even between its copies

        def reset(self, seed=None, options=None):
            self.buffer[0] = seed
            return self.buffer, {}

        def step(self, action):
            return self.buffer, 0, True, False, {}

    step = open_made(Reusing).arena(3).reset([0, 1, 2], [4, 5, 6])
    assert step.roles["player"].observation["observation"].ravel().tolist() == [4, 5, 6]


@pytest.mark.parametrize("terminated", [False, True])
def test_an_end_that_falls_on_the_time_limit_is_still_an_end(terminated):
    class Brief(gymnasium.Env):
        observation_space, action_space = Discrete(1), Discrete(1)

        def reset(self, seed=None, options=None):
            return 0, {}

        def step(self, action):
            return 0, 0, terminated, False, {}

    arena = open_made(lambda: gymnasium.wrappers.TimeLimit(Brief(), 1)).arena(1)
    arena.reset([0], [0])
    seats = arena.step({"player": np.zeros((1, 1, 1), np.float32)}).roles["player"]
    assert (seats.terminated.item(), seats.truncated.item()) == (terminated, not terminated)


def test_an_aec_game_that_hides_its_rewards_is_told_so():
    class Tidy(Pair, AECEnv):
        def reset(self, seed=None, options=None):
            self.agents, self.agent_selection = list(self.possible_agents), "hero"
            self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0) for _ in "ab")
            self.terminations = self.truncations = dict.fromkeys(self.agents, False)
            self.infos = {}

        def observe(self, agent):
            return 1

        def step(self, action):
            self.rewards["hero"] = 2
            self._accumulate_rewards()
            self._clear_rewards()

    with pytest.raises(GameFault, match="would pay 'hero' 2, but `rewards` has nothing"):
        play(open_made(Tidy))
