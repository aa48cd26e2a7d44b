"""A game in several processes, one half of which steps while policies act in the other."""

import multiprocessing
import os
import time

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

from selfplay_league.checkpoints.checkpoint import write_checkpoint
from selfplay_league.core.plugins import Plugin
from selfplay_league.core.progress import Budget
from selfplay_league.core.settings import PlaySettings
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.evaluation import evaluate
from selfplay_league.play.seating import open_runner
from selfplay_league.policies.random_bot import RandomBot
from selfplay_league.training.algorithms import ppo
from tests.league.training.test_part import train
from tests.support.games import open_made
from tests.support.networks import new_learner


class Walk(gymnasium.Env):
    """Lasts 3 to 6 steps, by its seed, and pays the action."""

    observation_space = Box(0, 6, (1,))
    action_space = Discrete(2)

    def reset(self, seed=None, options=None):
        self.left = 3 + seed % 4
        return np.float32([self.left]), {}

    def step(self, action):
        self.left -= 1
        return np.float32([self.left]), float(action), self.left == 0, False, {}


def test_a_policy_acts_while_the_other_half_is_in_its_step():
    in_step = multiprocessing.Event()
    acted_meanwhile = multiprocessing.Event()
    player = os.getpid()

    class Waiting(Walk):
        def step(self, action):
            if os.getpid() != player:
                in_step.set()
                acted_meanwhile.wait()
            return super().step(action)

    class Watcher(RandomBot):
        def act(self, turn):
            if turn.copies.tolist() == [2, 3] and in_step.wait(60):
                acted_meanwhile.set()
            return super().act(turn)

    game = open_made(Waiting, processes=2, step_seconds=60)
    with open_runner(game, {1: "random"}, 4, actors=lambda _: {1: Watcher()}) as runner:
        ticks = list(runner.play(Fixture((1,), seed) for seed in range(4)))
    assert [tick.moves[0].turn.copies.tolist() for tick in ticks[:4]] == [[0, 1], [2, 3]] * 2
    assert sum(len(tick.finished) for tick in ticks) == 4


@pytest.mark.parametrize("rules", [{}, {"max_steps": 9}])
def test_networks_with_memory_play_the_same_matches_in_any_number_of_processes(rules):
    def played(processes):
        play = PlaySettings(processes=processes, **rules)
        game = open_game("pettingzoo:classic/connect_four_v3", play=play)
        roster = {
            key: new_learner(game, key, memory="gru", hidden=(16,), channels=(4,)).network
            for key in (1, 2)
        }
        for network in roster.values():
            network.actor.weight.data *= 300  # so that memory matters
        return evaluate(game, roster, [Fixture((1, 2), seed) for seed in range(12)], copies=5)

    assert played(1) == played(2) == played(3)


def test_a_seed_gives_the_same_weights_whichever_half_is_the_quicker():
    def trained(slow_process):
        class Uneven(Walk):
            def step(self, action):
                if os.getpid() % 2 == slow_process:
                    time.sleep(0.002)
                return super().step(action)

        game = open_made(Uneven, processes=2)
        learner = new_learner(game)
        train(game, learner, Budget(steps=200), settings={"ppo": {"batch": 64}})
        return write_checkpoint(learner.network, "walk")

    assert trained(slow_process=0) == trained(slow_process=1)


def test_each_decision_is_learned_from_and_shaped_once(monkeypatch):
    plugin = Plugin()
    plugin.game(Walk)

    @plugin.reward
    def per_step(step):
        return 1.0

    def returns_by_observation(processes):
        game = open_game("plugin:Walk", {}, PlaySettings(processes=processes), plugin)
        found = []

        def keep(network, optimiser, batch, settings, generator):
            [left] = batch.observation.values()
            found.extend(zip(left[:, 0].tolist(), batch.returns.tolist(), strict=True))
            return {}

        monkeypatch.setattr(ppo, "update", keep)
        settings = {"training": {"copies": 4, "reward": "per_step"}, "ppo": {"gae_lambda": 1}}
        train(game, new_learner(game), Budget(matches=10), settings=settings)
        return np.array(sorted(found))

    np.testing.assert_allclose(returns_by_observation(2), returns_by_observation(1), rtol=1e-4)


def test_play_that_was_broken_off_in_a_step_can_begin_again():
    game = open_made(Walk, processes=2)
    fixtures = [Fixture((1,), seed) for seed in range(4)]
    with open_runner(game, {1: "random"}, 4) as runner:
        next(runner.play(fixtures))
        again = [match for tick in runner.play(fixtures) for match in tick.finished]
    assert sorted(match.steps for match in again) == [3, 4, 5, 6]
