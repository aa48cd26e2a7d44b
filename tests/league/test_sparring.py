import runpy
import sys

import numpy as np
import pytest

from selfplay_api.config import Config
from selfplay_league.errors import BadInput
from selfplay_league.sparring import Sparring
from tests.support.networks import new_checkpoint
from tests.support.servers import ROOT
from tests.support.service import ADMIN, Service


@pytest.fixture
def service(tmp_path):
    with Service(Config(tmp_path)) as service:
        service.league(opponents={"sampler": "prioritised"}, rating={"placement_matches": 2})
        yield service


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
    sparring.report(easy, 1)
    assert sparring.opponents() == [(hard, 1)]


def test_the_environment_credits_the_users_seat_with_the_whole_match(service):
    env = Sparring("ttt", "ada", client=service.client).environment()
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
    assert (seats, set(rewards)) == ({0, 1}, {-1, 0, 1})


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
