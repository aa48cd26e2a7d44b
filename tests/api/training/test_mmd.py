"""The preset `mmd`, through the service."""

import pytest

from benchmarks.poker import Poker
from selfplay_league.wire.jobs import ExploitRequest, TrainRequest
from tests.support import unplaced

KUHN = {"game": "openspiel:kuhn_poker", "preset": "mmd", "rating": {"placement_matches": 2}}


def test_each_snapshots_metric_is_the_exploitability_of_its_own_file(lite):
    lite.league(**KUHN, training={"snapshot_every": 60}, ppo={"batch": 16, "minibatch": 16})
    lite.client.start("ttt", TrainRequest(steps=180, seed=0))
    lite.drain()
    measured = {each.snapshot: each.values for each in lite.client.metrics("ttt") if each.snapshot}
    assert len(measured) == 3
    for snapshot, values in measured.items():
        exact = Poker("kuhn_poker").exploitability([lite.client.checkpoint(snapshot)], [1])
        assert values["exploitability"] == pytest.approx(exact, abs=1e-5)
    assert "unused" not in {finding.kind for finding in lite.client.health("ttt")}


def test_its_snapshots_pass_through_the_gate_and_meet_it_as_opponents(lite):
    unplaced.league(
        lite,
        **KUHN,
        training={"snapshot_every": 60, "snapshot_rule": "gate", "copies": 64},
        opponents={"mirror": 0.5},
        gate={"elo0": -400, "elo1": -200},
    )
    for seed in range(2):
        lite.client.start("ttt", TrainRequest(steps=60, seed=seed))
        unplaced.drain(lite)
    first, second = (each for each in lite.client.snapshots("ttt") if each.digest)
    assert (first.state, second.state) == ("active", "active")
    assert first.frozen_steps > 0
    assert "gate" in {job.kind for job in lite.client.jobs("ttt")}


def test_an_attacker_is_not_held_back_by_a_magnet(lite):
    unplaced.league(
        lite,
        **KUHN,
        mmd={"magnet_weight": 100},
        training={"copies": 256},
        ppo={"batch": 512, "minibatch": 256, "learning_rate": 0.03},
    )
    lite.client.start("ttt", TrainRequest(steps=100, seed=0))
    unplaced.drain(lite)
    request = ExploitRequest(snapshot="main@1", steps=30_000, matches=1000, seed=0)
    job = lite.client.start("ttt", request)
    unplaced.drain(lite)
    assert lite.client.job(job.id).result.score.mean > 0.25  # uniform play gives away 0.458
