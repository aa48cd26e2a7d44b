"""What every adapter must do, and that it pays what the game pays when played by hand."""

import contextlib
import copy
import io
from collections import Counter
from functools import cache
from typing import NamedTuple

import gymnasium
import numpy as np
import pettingzoo
import pyspiel
import pytest

from selfplay_league.checkpoints.checkpoint import read_checkpoint, write_checkpoint
from selfplay_league.core.plugins import load_plugin
from selfplay_league.core.progress import Budget
from selfplay_league.core.settings import LeagueSettings, PlaySettings
from selfplay_league.games.adapter import Wants
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.evaluation import evaluate
from selfplay_league.play.loop import MatchRunner
from selfplay_league.play.referee import Referee
from selfplay_league.play.seating import open_runner
from selfplay_league.policies.random_bot import RandomBot
from selfplay_league.training.part import PartPlan, train_part
from tests.support import games
from tests.support.networks import new_learner
from tests.support.servers import ROOT


# Each library's own loop, replaying the actions that the arena sent.
def single(env, seed, actions):
    env.reset(seed=seed)
    return {"player": sum(env.step(action)[1] for action in actions)}


def old_single(env, seed, actions):
    env.seed(seed)
    env.reset()
    return {"player": sum(env.step(action)[1] for action in actions)}


def parallel(env, seed, actions):
    env.reset(seed=seed)
    return _totals(env.step(joint)[1] for joint in actions)


def old_parallel(env, seed, actions):
    env.seed(seed)
    env.reset()
    return _totals(env.step(joint)[1] for joint in actions)


def aec(env, seed, actions):
    env.reset(seed=seed)
    totals = Counter()
    for agent, action in zip(env.agent_iter(), actions, strict=True):
        totals[agent] += env.last()[1]
        env.step(action)
    return totals


def batched(env, seed, actions):
    import pufferlib.vector

    env.emulated = None
    vector = pufferlib.vector.Serial([lambda: env], [[]], [{}], 1)
    vector.reset(seed)
    totals, playing = np.zeros(3), np.ones(3, bool)
    for joint in actions:
        _, rewards, terminals, *_ = vector.step(joint)
        totals += rewards * playing
        playing &= ~terminals
    return {str(agent): total for agent, total in enumerate(totals)}


def _totals(steps):
    totals = Counter()
    for rewards in steps:
        totals.update(rewards)
    return totals


def ocean(name):
    with contextlib.redirect_stderr(io.StringIO()):
        from pufferlib.environments.ocean import env_creator
    return env_creator(name)()


def mpe(name, **options):
    import mpe2.simple_tag_v4 as module

    return getattr(module, name)(max_cycles=5, **options)


class Case(NamedTuple):
    make: object
    replay: object
    play: dict = {}  # noqa: RUF012
    emulated: bool = False


CASES = {
    "gymnasium": Case(lambda: gymnasium.make("CartPole-v1"), single),
    "continuous": Case(lambda: gymnasium.make("Pendulum-v1", max_episode_steps=9), single),
    "nested": Case(games.Nested, single),
    "gym": Case(games.old_gym, old_single),
    "parallel": Case(lambda: pettingzoo.make("parallel", "classic/rps_v2"), parallel),
    "roles": Case(lambda: mpe("parallel_env", continuous_actions=True), parallel),
    "dying and joining": Case(games.Relay, parallel),
    "aec": Case(lambda: pettingzoo.make("aec", "classic/connect_four_v3"), aec),
    "aec with roles": Case(lambda: mpe("env"), aec),
    "rllib": Case(games.TakingTurns, parallel),
    "old rllib": Case(
        lambda: load_plugin(str(ROOT / "examples/different_spaces.py")).find("game", "Largest")(),
        old_parallel,
        {"max_steps": 6},
    ),
    "pufferlib single": Case(lambda: ocean("stochastic"), single, emulated=True),
    "pufferlib multi": Case(lambda: ocean("multiagent"), parallel, emulated=True),
    "pufferlib native": Case(games.native, batched),
}
OPENSPIEL = ["kuhn_poker", "goofspiel", "matrix_rps"]
# Games that are opened by their names, as those of a library with its own adapter are.
NAMED = [*(f"openspiel:{name}" for name in OPENSPIEL), "gymnasium:CartPole-v1", "pgx:kuhn_poker"]


@cache
def open_case(name, **play):
    if name in NAMED:
        return open_game(name, play=PlaySettings(**play))
    return games.open_made(lambda: CASES[name].make(), **CASES[name].play | play)


def random_fixtures(game, count):
    return [Fixture((1,) * game.spec.seats, seed) for seed in range(count)]


@pytest.mark.parametrize("name", CASES)
def test_returns_are_the_games_own(name):
    case, sent = CASES[name], []

    def spied_on():
        outer = case.make()
        env = outer.env if case.emulated else outer
        step = env.step
        env.step = lambda action: (sent.append(copy.deepcopy(action)), step(action))[1]
        return outer

    game, totals = games.open_made(spied_on, **case.play), []
    for fixture in random_fixtures(game, 3):
        sent.clear()
        [match] = evaluate(game, {1: "random"}, [fixture])
        env = case.make().env if case.emulated else case.make()
        own = {str(k): v for k, v in case.replay(env, fixture.seed, sent).items()}
        assert match.returns == pytest.approx([own.get(seat, 0) for seat in game.spec.seat_names])
        totals += match.returns
    assert any(totals)


@pytest.mark.parametrize("name", OPENSPIEL)
def test_returns_are_openspiels_own(name):
    game = open_case(f"openspiel:{name}")
    with open_runner(game, {1: "random"}, 3) as runner:
        matches = [m for tick in runner.play(random_fixtures(game, 3)) for m in tick.finished]
        for match in matches:
            played = runner.arena.states[match.number]
            _, own = pyspiel.deserialize_game_and_state(
                pyspiel.serialize_game_and_state(played.get_game(), played)
            )
            assert (own.is_terminal(), match.returns) == (True, own.returns())


@pytest.mark.parametrize("name", [*CASES, *NAMED])
def test_the_arena_keeps_its_contract(name):
    game = open_case(name)
    leaves = {leaf for role in game.spec.roles for leaf in role.leaves}
    with contextlib.closing(game.arena(2, Wants(leaves))) as arena:
        paid, playing = np.zeros((2, game.spec.seats)), np.zeros((2, game.spec.seats), bool)
        finished = []
        for tick in MatchRunner(arena, {1: RandomBot()}, Referee(game)).play(
            random_fixtures(game, 5)
        ):
            for _, turn, _ in tick.moves:
                playing[turn.copies, turn.seats] = True
                for leaf, values in turn.observation.items():
                    spec = turn.role.leaves[leaf]
                    assert (values.shape[1:], values.dtype) == (spec.shape, spec.dtype)
            for role in game.spec.roles:
                seats = tick.after.roles[role.name]
                paid[:, role.seats] += seats.reward
                playing[:, role.seats] &= ~(seats.terminated | seats.truncated)
                assert not (seats.terminated & seats.truncated).any()
                assert not seats.acting[tick.after.over].any()
            for index, match in zip(np.flatnonzero(tick.after.over), tick.finished, strict=True):
                assert not playing[index].any()
                assert paid[index] == pytest.approx(match.returns, abs=1e-3)
                paid[index] = 0
            finished += tick.finished
    assert sorted(match.number for match in finished) == list(range(5))


@pytest.mark.parametrize("name", CASES)
def test_processes_change_nothing(name):
    one = open_case(name)
    several = open_case(name, processes=2)
    fixtures = random_fixtures(one, 5)
    expected = evaluate(one, {1: "random"}, fixtures, 3)
    assert evaluate(several, {1: "random"}, fixtures, 3) == expected


@pytest.mark.parametrize("name", [*CASES, *NAMED])
def test_every_role_trains_and_its_snapshot_plays_as_the_learner_did(name):
    game = open_case(name)
    settings = LeagueSettings(
        ppo={"batch": 32, "minibatch": 16, "epochs": 1}, training={"copies": 4}
    )
    for role in game.spec.roles:
        learner = new_learner(game, role=role.name, hidden=(8,), channels=(4,), memory="gru")
        before = write_checkpoint(learner.network, name)
        bots = {each.name: {9: "random"} for each in game.spec.roles}
        train_part(learner, PartPlan(game, role, settings, Budget(steps=40), seed=0, frozen=bots))
        after = write_checkpoint(learner.network, name)
        assert after != before

        lineup = tuple(1 if seat in role.seats else 9 for seat in range(game.spec.seats))
        networks = learner.network, read_checkpoint(after)[0]
        live, copied = (evaluate(game, {1: n, 9: "random"}, [Fixture(lineup, 0)]) for n in networks)
        assert live == copied
