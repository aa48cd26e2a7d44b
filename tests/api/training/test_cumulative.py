import pytest

from selfplay_league.core.errors import BadInput, Conflict
from selfplay_league.core.records import parse
from selfplay_league.wire.jobs import TrainRequest
from selfplay_league.wire.training import RunRequest
from tests.support import unplaced


def until(steps, **more):
    return RunRequest(steps=steps, cumulative=True, **more)


def steps_of(service, player="main"):
    return service.client.metrics("ttt", player)[-1].steps


def test_asking_again_does_only_what_is_left(service):
    client = service.client
    unplaced.league(
        service,
        training={"snapshot_every": 30},
        learners={"main": {}, "short": {"training": {"steps": 20}}},
    )
    first = client.run("ttt", until(50, seed=3))
    service.run(first[0].id)
    assert 0 < steps_of(service) < 50
    assert [job.id for job in client.run("ttt", until(50))] == [job.id for job in first]
    with pytest.raises(Conflict, match="another seed"):
        client.run("ttt", until(50, seed=4))
    unplaced.drain(service)
    for player in ("main", "short"):
        assert steps_of(service, player) == 50
    assert client.run("ttt", until(50)) == client.run("ttt", until(50, seed=3)) == []
    with pytest.raises(Conflict, match="that far already, with another seed"):
        client.run("ttt", until(50, seed=4))  # which is the one that `short` was given
    with pytest.raises(Conflict, match="that far already, with another seed"):
        client.start("ttt", TrainRequest(steps=50, cumulative=True, seed=4))
    assert [job.player for job in client.run("ttt", until(None))] == ["main"]


def test_another_total_replaces_the_open_job_and_counts_an_earlier_one(service):
    client = service.client
    unplaced.league(service)
    ordinary = client.start("ttt", TrainRequest(steps=20))
    [long] = client.run("ttt", until(10**6))
    [short] = client.run("ttt", until(30))
    unplaced.drain(service)
    states = [client.job(job.id).state for job in (ordinary, long, short)]
    assert states == ["succeeded", "cancelled", "succeeded"]
    assert steps_of(service) == 30

    done = client.start("ttt", TrainRequest(steps=30, cumulative=True))
    unplaced.drain(service)
    assert client.job(done.id).state == "succeeded"
    assert client.job(done.id).progress.steps == 0


def test_only_steps_add_up():
    with pytest.raises(BadInput, match="no other limit"):
        parse(TrainRequest, {"seconds": 5, "cumulative": True}, "train")
