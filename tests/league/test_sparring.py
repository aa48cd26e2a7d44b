import json
import runpy
import sys

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from selfplay_api.config import Config
from selfplay_league.checkpoints.checkpoint import read_checkpoint
from selfplay_league.checkpoints.submission import Submission, write_submission
from selfplay_league.core.errors import BadInput
from selfplay_league.core.plugins import Plugin
from selfplay_league.sparring import Sparring
from tests.support.games import Crowd
from tests.support.networks import new_checkpoint
from tests.support.servers import ROOT
from tests.support.service import ADMIN, Service
from tests.support.submissions import acting
from tests.support.theirs import Noise, ppo_agent

RULES = {"opponents": {"sampler": "prioritised"}, "rating": {"placement_matches": 2}}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """Each test has a player of its own in the league `ttt`, or a league of its own."""
    with Service(Config(tmp_path_factory.mktemp("sparring"))) as service:
        service.league(**RULES)
        yield service


@pytest.fixture(autouse=True)
def _quick_polls(monkeypatch):
    monkeypatch.setattr("selfplay_league.sparring.sparring.POLL_SECONDS", 0.03)


def test_a_loop_of_ones_own_gets_ready_opponents_and_steers_them(service, tic_tac_toe):
    sparring = Sparring("ttt", "ada", client=service.client, seed=0)
    assert [each.name for each, _ in sparring.opponents()] == ["random"]
    with service.working():
        for seed in (1, 2):
            sparring.publish(new_checkpoint(tic_tac_toe, seed))
        with pytest.raises(BadInput, match="ada@3 was rejected"):
            sparring.publish(b"<html>")
    (easy, _), (hard, _) = sparring.opponents()
    assert {easy.act(np.zeros(27), np.arange(9) > 6, seat=1) for _ in range(30)} == {7, 8}
    with pytest.raises(BadInput, match=r"needs the observation's leaf observation \[3, 3, 3\]"):
        easy.act(np.zeros(9))
    with pytest.raises(BadInput, match="`legal` is a mask of 9 flags, but has 2"):
        easy.act(np.zeros(27), [7, 8])
    with pytest.raises(BadInput, match="the role's 2 seats from 0, not 2"):
        easy.act(np.zeros(27), seat=2)
    with pytest.raises(BadInput, match="a result runs from 0, for a loss, to 1, and is not -1"):
        sparring.report(easy, -1)
    sparring.report(easy, 1)
    assert sparring.opponents() == [(hard, 1)]


def test_the_environment_credits_the_users_seat_with_the_whole_match(service):
    env = Sparring("ttt", "bob", client=service.client).environment()
    with env:
        rewards, seats = [], set()
        for seed in range(40):
            observation, _ = env.reset(seed=seed)
            assert observation in env.observation_space
            seats.add(int(observation["seat"]))
            ended = False
            while not ended:
                _, reward, ended, *_ = env.step(4)  # which is seldom legal
            rewards.append(reward)
        with pytest.raises(ResetNeeded):
            env.step(4)
        env.reset()
        with pytest.raises(BadInput, match=r"the action \[1, 2\] is not in Discrete\(9\)"):
            env.step([1, 2])
    assert (seats, set(rewards)) == ({0, 1}, {-1, 0, 1})


def test_a_state_dict_is_published_with_its_normaliser(service, tmp_path):
    sparring = Sparring("ttt", "cy", client=service.client)
    (tmp_path / "statistics").write_text(json.dumps({"mean": [2] * 27, "var": [1] * 27}))
    with service.working():
        snapshot = sparring.publish(ppo_agent(27, 9).state_dict(), tmp_path / "statistics")
    network, _ = read_checkpoint(service.client.checkpoint(snapshot.id))
    assert network.feeders[0].mean.unique().tolist() == [2]
    with pytest.raises(BadInput, match="a list cannot be published"):
        sparring.publish([])


def test_what_could_change_play_is_not_published_until_it_is_settled(service):
    sparring = Sparring("ttt", "di", client=service.client)
    model = {"model": ppo_agent(27, 9).state_dict(), "prior": np.ones(9)}
    with service.working():
        with pytest.raises(BadInput, match=r"holds prior \[9\].*set `ignore` to prior"):
            sparring.publish(model)
        assert sparring.publish(model, ignore="prior").state == "active"


def test_a_model_is_published_with_the_statistics_that_its_zip_leaves_out(service):
    sparring = Sparring("ttt", "ed", client=service.client)
    env = VecNormalize(DummyVecEnv([lambda: Noise(spaces.Box(0, 1, (27,)), spaces.Discrete(9))]))
    env.obs_rms.mean += 2
    with service.working():
        snapshot = sparring.publish(DQN("MlpPolicy", env, buffer_size=1))
    network, _ = read_checkpoint(service.client.checkpoint(snapshot.id))
    assert network.feeders[0].mean.unique().tolist() == [2]


def results_of(sparring, action, matches=6):
    results = set()
    sparring.report = lambda _, result: results.add(result)
    with sparring.environment() as env:
        for seed in range(matches):
            env.reset(seed=seed)
            while not any(env.step(action)[2:4]):
                pass
    return results


def test_a_teammate_is_no_rival(service):
    service.plugin = plugin = Plugin()

    @plugin.game
    class Trio(Crowd):
        """The team always beats the third seat."""

        possible_agents = ("p_0", "p_1", "p_2")

        def step(self, actions):
            return {}, {"p_0": 9, "p_1": 9}, dict.fromkeys(actions, True), {}, {}

    play = {"teams": [["p_0", "p_1"]], "cooperative": False}
    service.league("trio", game="plugin:Trio", plugin="mine", play=play)
    assert results_of(Sparring("trio", "ada", client=service.client, plugin=plugin), 0) == {0, 1}


def test_an_opponent_that_forfeits_has_lost(service):
    service.league("open", submissions={"source": True, "strict_trial": False}, **RULES)
    sparring = Sparring("open", "ada", client=service.client)
    with service.working():
        sparring.publish(write_submission(Submission("general", acting("return 1 / 0"), {})))
    assert results_of(sparring, 8) == {1}


def test_the_stable_baselines3_example_publishes_rated_snapshots(service, monkeypatch):
    monkeypatch.setenv("SELFPLAY_URL", service.url)
    monkeypatch.setenv("SELFPLAY_TOKEN", ADMIN)
    monkeypatch.setattr(sys, "argv", ["own_trainer.py", "ttt", "2", "2"])
    with service.working():
        runpy.run_path(ROOT / "examples" / "own_trainer.py")
    service.drain()
    assert (
        sum(row.player == "sb3" and row.matches > 0 for row in service.client.leaderboard("ttt"))
        == 2
    )
    assert service.client.opponents("ttt", "sb3").opponents[0].win_rate != 0.5
