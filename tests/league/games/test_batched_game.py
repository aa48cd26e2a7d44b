"""A plugin's `BatchedGame`."""

import gzip
import json

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary

from selfplay_league.core.errors import GameFault
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.evaluation import evaluate
from selfplay_league.play.film import Film
from selfplay_league.play.replays import record_match
from selfplay_league.play.seating import open_runner
from selfplay_league.plugins import BatchedGame, LaneRandom
from tests.support.games import open_made
from tests.support.inspection import report_on

RANDOM = {1: "random"}
FIXTURES = [Fixture((1, 1, 1), seed) for seed in range(20)]


class Hunt(BatchedGame):
    """Seats move at once, but the prey only at even steps. A match of even length is cut short."""

    seats = ("hunter_0", "prey", "hunter_1")
    observation_space = Dict(clock=Discrete(9), seat=Box(0, 2, ()), action_mask=MultiBinary(3))
    action_space = Dict(gait=Discrete(3, start=1), aim=Box(-1, 1, (2,)))

    def __init__(self, num_envs):
        self.chance = LaneRandom(num_envs)
        self.clock = np.zeros(num_envs, int)
        self.length = np.zeros(num_envs, int)

    def reset(self, lanes, seeds):
        self.chance.seed(lanes, seeds)
        self.clock[lanes] = 0
        self.length[lanes] = 3 + 5 * self.chance.uniform(lanes)[:, 0]

    def acting(self, lanes):
        return (self.clock[lanes, None] % 2 == 0) | [True, False, True]

    def observe(self, lanes, seats):
        clock = self.clock[lanes]
        return {"clock": clock, "seat": seats, "action_mask": np.arange(3) != clock[:, None] % 3}

    def step(self, lanes, actions):
        forbidden = actions["gait"] - 1 == self.clock[lanes, None] % 3
        assert not (forbidden & self.acting(lanes)).any()
        self.clock[lanes] += 1
        rewards = actions["gait"] + actions["aim"][:, :, 0] + self.chance.uniform(lanes, 3)
        over = self.clock[lanes] == self.length[lanes]
        odd = self.length[lanes] % 2 == 1
        return rewards, over & odd, over & ~odd

    def info(self, lane, seat):
        return {"mark": 10 * self.clock[lane] + seat}


class SharedChance(Hunt):
    def reset(self, lanes, seeds):
        super().reset(lanes, seeds)
        self.length[lanes] = np.random.default_rng(seeds[0]).integers(3, 8, len(lanes))


@pytest.mark.parametrize("play", [{}, {"processes": 2}, {"keeps_state": True}])
def test_a_match_depends_on_its_seed_and_not_on_its_batch(play):
    alone = evaluate(open_made(Hunt), RANDOM, FIXTURES, copies=1)
    assert evaluate(open_made(Hunt, **play), RANDOM, FIXTURES, copies=6) == alone
    assert len({match.steps for match in alone}) > 3


def test_each_role_is_shown_and_paid_its_own_seats():
    game = open_made(Hunt)
    assert {role.name: role.seats for role in game.spec.roles} == {"hunter": (0, 2), "prey": (1,)}
    paid = np.zeros((4, 3))
    endings = set()
    with open_runner(game, RANDOM, 4) as runner:
        for tick in runner.play(FIXTURES):
            for _, turn, _ in tick.moves:
                assert (turn.observation["observation/seat"] == turn.seats).all()
            for role in game.spec.roles:
                paid[:, role.seats] += tick.after.roles[role.name].reward
            hunters = tick.after.roles["hunter"]
            for copy, match in zip(np.flatnonzero(tick.after.over), tick.finished, strict=True):
                length = runner.arena.game_object().length[copy]
                assert paid[copy] == pytest.approx(match.returns)
                assert match.steps == 2 * length + (length + 1) // 2
                assert hunters.terminated[copy].tolist() == [length % 2 == 1] * 2
                assert hunters.truncated[copy].tolist() == [length % 2 == 0] * 2
                if length % 2 == 0:
                    assert (hunters.observation["observation/clock"][copy] == length).all()
                endings.add(length % 2)
                paid[copy] = 0
    assert endings == {0, 1}


@pytest.mark.parametrize("processes", [1, 2])
def test_a_score_may_be_in_the_info_of_a_match_that_the_league_cuts_short(processes):
    game = open_made(Hunt, score="info:mark", max_steps=2, processes=processes)
    matches = evaluate(game, RANDOM, FIXTURES, copies=4)
    assert [match.scores for match in matches] == [[20, 21, 22]] * 20


def test_lanes_that_disturb_each_other_are_found_and_can_be_rated_apart():
    assert report_on(open_made(Hunt), matches=5, copies=4)[-1].startswith("determinism: yes")
    verdict = report_on(open_made(SharedChance), matches=5, copies=4)[-1]
    assert verdict.startswith("determinism: only alone")
    game = open_made(SharedChance, keeps_state=True)
    for match in evaluate(game, RANDOM, FIXTURES):
        assert record_match(game, RANDOM, match.fixture).match.scores == match.scores


@pytest.mark.parametrize(
    ("drawn", "kind"), [(None, "text"), ("a board", "text"), (np.zeros((4, 4, 3), "u1"), "image")]
)
def test_a_film_has_the_games_picture_or_else_its_observations(drawn, kind):
    class Drawn(Hunt):
        def render(self, lane):
            return drawn

    film = Film()
    record_match(open_made(Drawn), RANDOM, FIXTURES[0], film=film)
    frames = json.loads(gzip.decompress(film.to_bytes()))["frames"]
    assert {frame["kind"] for frame in frames} == {kind}
    assert ("clock" in frames[0]["view"]) == (drawn is None)
    assert "prey" in frames[1]["caption"]
    assert "prey" not in frames[2]["caption"]


def with_part(name, value):
    return lambda seen: seen | {name: np.full_like(seen[name], value, type(value))}


@pytest.mark.parametrize(
    ("method", "spoil", "complaint"),
    [
        ("acting", lambda acting: acting[:, 0], r"`acting` should have the shape \[1, 3\]"),
        ("acting", lambda acting: acting & False, "after 0 steps with seed 0: no seat acts"),
        ("observe", with_part("clock", 11), "seat 'hunter_0' in lane 0.*should be from 0 to 8"),
        ("observe", with_part("seat", np.nan), "observation/seat should be finite"),
        ("observe", with_part("action_mask", 0), "action_mask allows no action"),
        ("observe", with_part("action_mask", 2), "should hold 1 for legal"),
        ("observe", lambda seen: seen | {"clock": 0}, r"clock should have the shape \[3\]"),
        ("step", lambda ends: ends[:2], r"should return \(rewards, terminated, truncated\)"),
        ("step", lambda ends: (ends[0][:, 0], *ends[1:]), "its rewards should have the shape"),
        ("step", lambda ends: (ends[0] * np.inf, *ends[1:]), "reward should be a finite number"),
        ("step", lambda ends: (ends[0], None, ends[2]), "`terminated` should be an array"),
        ("reset", lambda _: 1 / 0, "the game, at reset: ZeroDivisionError"),
    ],
)
def test_a_wrong_answer_is_named(method, spoil, complaint):
    def spoilt(self, *arguments):
        return spoil(getattr(Hunt, method)(self, *arguments))

    with pytest.raises(GameFault, match=complaint):
        evaluate(open_made(type("Spoilt", (Hunt,), {method: spoilt})), RANDOM, FIXTURES, copies=1)


@pytest.mark.parametrize("seats", [2, "ab", ["a", "a"], []])
def test_seats_need_different_names(seats):
    with pytest.raises(GameFault, match="a list of different names"):
        open_made(type("Unnamed", (Hunt,), {"seats": seats}))


def test_a_game_must_take_its_number_of_lanes():
    def fixed():
        return Hunt(8)

    with pytest.raises(GameFault, match="must take `num_envs`"):
        open_made(fixed)


def test_a_lanes_random_numbers_are_uniform_and_its_own():
    chance = LaneRandom(3)
    chance.seed(np.arange(3), np.uint64([5, 6, 5]))
    first, second = chance.uniform(np.array([0, 1]), 5000)
    pieces = [chance.uniform(np.array([2]), count)[0] for count in (1, 4999)]
    assert (np.concatenate(pieces) == first).all()
    assert np.histogram(first, 5, (0, 1))[0] == pytest.approx(1000, abs=100)
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.05
