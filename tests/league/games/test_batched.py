"""Gymnasium's vector environments, from a plugin."""

import gzip
import json
from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv

from selfplay_league.core.errors import BadInput, GameFault
from selfplay_league.core.progress import Budget
from selfplay_league.core.settings import LeagueSettings
from selfplay_league.games.adapter import Wants
from selfplay_league.games.game import open_game
from selfplay_league.games.vector.arena import VectorArena
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.evaluation import evaluate
from selfplay_league.play.film import Film
from selfplay_league.play.loop import MatchRunner
from selfplay_league.play.referee import Referee
from selfplay_league.play.replays import record_match
from selfplay_league.policies.random_bot import RandomBot
from selfplay_league.training.part import PartPlan, train_part
from tests.support import their_games
from tests.support.games import Nested, open_made
from tests.support.inspection import report_on
from tests.support.networks import new_learner

RANDOM = {1: "random"}
FIXTURES = [Fixture((1,), seed) for seed in range(13)]


class Countdown(gymnasium.Env):
    """Shows its length and its clock, pays 1 a step, and is cut short if its length is even."""

    observation_space = Box(0, 9, (2,))
    action_space = Discrete(3)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.length = int(self.np_random.integers(1, 7))
        self.clock = 0
        return self._observe()

    def _observe(self):
        mask = (np.arange(3) != self.clock % 3) & (self.clock < self.length)
        return np.float32([self.length, self.clock]), {"action_mask": mask, "clock": self.clock}

    def step(self, action):
        assert action != self.clock % 3
        self.clock += 1
        over = self.clock == self.length
        observation, info = self._observe()
        return observation, 1, over and self.length % 2, over and not self.length % 2, info


class Unknown(SyncVectorEnv):
    """Not one of Gymnasium's own classes, so its lanes are not trusted to take seeds."""


def countdowns(kind, mode=AutoresetMode.NEXT_STEP, **play):
    return open_made(lambda: kind([Countdown] * 3, autoreset_mode=mode), **play)


def pole(num_envs):
    return gymnasium.make_vec("CartPole-v1", num_envs)


@pytest.fixture
def vectorised():
    return open_game("plugin:vectorised", plugin=their_games.plugin)


def test_a_rated_match_is_the_first_lane_of_a_batch_with_its_seed(vectorised):
    matches = evaluate(vectorised, RANDOM, FIXTURES, copies=5)
    assert matches == evaluate(vectorised, RANDOM, FIXTURES, copies=1)
    assert len({match.steps for match in matches}) > 5
    with closing(vectorised.arena(3, Wants(["observation"]))) as arena:
        shown = arena.reset([0, 1, 2], [7, 8, 7]).roles["player"].observation["observation"]
        own = [their_games.vectorised().reset(seed=seed)[0][0] for seed in (7, 8, 7)]
        np.testing.assert_array_equal(shown[:, 0], own)


def test_a_replay_repeats_the_match_and_draws_it(vectorised):
    film = Film()
    match, _ = record_match(vectorised, RANDOM, FIXTURES[4], film=film)
    assert match.scores == evaluate(vectorised, RANDOM, FIXTURES)[4].scores
    frames = json.loads(gzip.decompress(film.to_bytes()))["frames"]
    assert [frame["kind"] for frame in frames] == ["image"] * (match.steps + 1)
    assert frames[0]["view"] != frames[-1]["view"]


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("kind", [SyncVectorEnv, AsyncVectorEnv])
def test_lanes_that_take_seeds_play_the_single_games_matches_even_in_training(kind, mode):
    alone = evaluate(open_made(Countdown, score="info:clock"), RANDOM, FIXTURES)
    batched = countdowns(kind, mode, score="info:clock")
    assert evaluate(batched, RANDOM, FIXTURES, 4, mode="training") == alone


def test_a_batch_with_processes_of_its_own_is_not_spread_and_is_found_deterministic():
    game = countdowns(AsyncVectorEnv, processes=2)
    assert report_on(game, matches=2, copies=2)[-1].startswith("determinism: yes")


def test_nested_spaces_and_masks_play_in_a_batch():
    class Seedless(Nested):
        def reset(self, seed=None, options=None):
            return super().reset(seed or 0)

    batched = open_made(lambda: SyncVectorEnv([Seedless] * 3))
    returns = [match.returns[0] for match in evaluate(batched, RANDOM, FIXTURES, 4)]
    alone = [match.returns[0] for match in evaluate(open_made(Nested), RANDOM, FIXTURES)]
    assert returns == pytest.approx(alone)


def test_a_mask_may_come_from_each_lanes_method():
    class ByMethod(Countdown):
        def _observe(self):
            return super()._observe()[0], {}

        def action_masks(self):
            return np.arange(3) != self.clock % 3

    batched = open_made(lambda: SyncVectorEnv([ByMethod] * 3))
    assert evaluate(batched, RANDOM, FIXTURES) == evaluate(open_made(Countdown), RANDOM, FIXTURES)


@pytest.mark.parametrize("play", [{}, {"max_steps": 3}, {"max_steps": 3, "processes": 2}])
@pytest.mark.parametrize("mode", AutoresetMode)
def test_every_training_match_is_one_whole_episode_of_a_lane(mode, play):
    game = countdowns(Unknown, mode, **play)
    seen = [[] for _ in range(5)]
    finished = 0
    with closing(game.arena(5, Wants(["observation"], mode="training"))) as arena:
        runner = MatchRunner(arena, {1: RandomBot()}, Referee(game))
        for tick in runner.play(Fixture((1,), seed) for seed in range(60)):
            for _, turn, _ in tick.moves:
                for copy, shown in zip(turn.copies, turn.observation["observation"], strict=True):
                    seen[copy].append(shown.tolist())
            seats = tick.after.roles["player"]
            for copy, match in zip(np.flatnonzero(tick.after.over), tick.finished, strict=True):
                length = int(seen[copy][0][0])
                steps = min(length, play.get("max_steps", length))
                assert seen[copy] == [[length, clock] for clock in range(steps)]
                assert match.returns == [steps]
                cut_short = steps < length or length % 2 == 0
                assert seats.truncated[copy, 0] == cut_short != seats.terminated[copy, 0]
                if cut_short:
                    assert seats.observation["observation"][copy, 0].tolist() == [length, steps]
                seen[copy].clear()
                finished += 1
    assert finished == 60


def test_training_steps_all_its_copies_in_one_call_and_learns():
    widths = []

    def counted(num_envs):
        widths.append(num_envs)
        return pole(num_envs)

    game = open_made(counted)
    widths.clear()
    settings = LeagueSettings(training={"copies": 32})
    budget = Budget(steps=100_000, target_return=35)  # random: 22
    part = train_part(new_learner(game), PartPlan(game, game.spec.role(), settings, budget, seed=0))
    assert widths == [32]
    assert part.progress.mean_return >= 35


def test_check_says_what_a_seed_does_not_decide(vectorised):
    report = "\n".join(report_on(vectorised, matches=2, copies=2))
    assert "a training match depends on its batch" in report
    assert "let the plugin's function take `num_envs`" in report
    assert countdowns(SyncVectorEnv).adapter.notes[0].startswith("it steps in batches of 3")
    assert len(open_made(pole).adapter.notes) == 1


def test_lanes_that_differ_are_noticed_and_can_be_rated_in_the_first():
    def uneven():
        limits = [lambda: gymnasium.wrappers.TimeLimit(Countdown(), 1), Countdown, Countdown]
        return SyncVectorEnv(limits)

    assert "its copies differ" in report_on(open_made(uneven), matches=6, copies=2)[-1]
    matches = evaluate(open_made(uneven, keeps_state=True), RANDOM, FIXTURES)
    assert {match.steps for match in matches} == {1}


@pytest.mark.parametrize(
    ("wrap", "cause"),
    [
        (
            lambda env: gymnasium.wrappers.TransformReward(env, lambda _: np.nan),
            "lane 0 of the batch, at step 1 with seed 0: its reward should be a finite number",
        ),
        (
            lambda env: gymnasium.wrappers.TransformObservation(env, lambda seen: -seen, None),
            r"at reset with seed 0: observation\[0\] should be from 0 to 9",
        ),
    ],
)
def test_a_fault_names_the_lane(wrap, cause):
    game = open_made(lambda: SyncVectorEnv([lambda: wrap(Countdown())] * 2))
    with pytest.raises(GameFault, match=cause):
        evaluate(game, RANDOM, FIXTURES)


def test_a_batch_of_one_keeps_the_spaces_that_stored_leagues_have():
    assert open_made(lambda: pole(1)).spec.role().leaves["observation"].shape == (1, 4)


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_a_registered_game_is_vectorised_by_an_option(mode):
    game = open_game("gymnasium:CartPole-v1", {"vectorization_mode": mode, "max_episode_steps": 15})
    with closing(game.arena(8, Wants(mode="training"))) as arena:
        assert isinstance(arena, VectorArena)
    matches = evaluate(game, RANDOM, FIXTURES)
    assert matches == evaluate(game, RANDOM, FIXTURES, copies=1)
    assert max(match.steps for match in matches) == 15


@pytest.mark.parametrize(
    ("name", "options", "complaint"),
    [
        ("CartPole-v1", {"vectorization_mode": "async"}, "`play.processes` spreads"),
        ("CartPole-v1", {"vectorization_mode": "sync", "num_envs": 4}, "set `training.copies`"),
        ("Pendulum-v1", {"vectorization_mode": "vector_entry_point"}, "vector entry point"),
    ],
)
def test_a_way_to_vectorise_that_cannot_work_is_named(name, options, complaint):
    with pytest.raises((BadInput, GameFault), match=complaint):
        open_game(f"gymnasium:{name}", options)
