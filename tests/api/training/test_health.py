"""Findings that real training provokes."""

from selfplay_league.wire.jobs import TrainRequest
from tests.support.servers import on_one_database


def kinds(service, steps, **fields):
    service.league(**{"rating": {"placement_matches": 2}} | fields)
    service.client.start("ttt", TrainRequest(steps=steps, seed=0))
    service.drain()
    return {finding.kind for finding in service.client.health("ttt")}


def test_a_healthy_league_has_no_finding(lite):
    assert kinds(lite, 4000) == set()
    assert "Nothing looks wrong" in lite.command("health", "ttt")


@on_one_database
def test_a_learner_that_stands_still_in_the_mirror_is_found(service):
    found = kinds(service, 4000, opponents={"mirror": 1}, ppo={"learning_rate": 1e-7, "batch": 128})
    assert found == {"alike", "unused"}
    assert "Lower opponents.mirror" in service.command("health", "ttt")


def test_a_learner_that_learns_nothing_is_said_to_be_no_better_than_random(lite):
    lite.league(
        game="openspiel:catch", ppo={"learning_rate": 1e-9}, rating={"placement_matches": 60}
    )
    lite.client.start("ttt", TrainRequest(steps=100, seed=0))
    lite.drain()
    assert "main is no better than random" in lite.command("health", "ttt")


def test_a_collapsed_learner_is_found(lite):
    training = {"snapshot_every": 10_000, "copies": 64, "random_opening": 0}
    ppo = {"learning_rate": 0.02, "clip": 1, "entropy_weight": 0, "anneal": False}
    ppo |= {"batch": 256, "epochs": 4}
    found = kinds(lite, 30_000, opponents={"mirror": 1}, training=training, ppo=ppo)
    assert {"collapse", "repeats"} <= found
