"""Each kind of game that steps in batches, through the service."""

import pytest

from selfplay_league.wire.jobs import EvaluateRequest, ReplayRequest, TrainRequest
from selfplay_league.wire.leagues import LeagueRequest
from tests.support.commands import Up
from tests.support.servers import ROOT

LEAGUES = {
    "pgx": {"game": "pgx:tic_tac_toe"},
    "search": {"game": "pgx:tic_tac_toe", "preset": "alphazero"},
    "vector": {
        "game": "gymnasium:CartPole-v1",
        "options": {"vectorization_mode": "vector_entry_point"},
    },
    # Its forks come from a process in which the first league has started JAX.
    "own": {"game": "plugin:Pig", "plugin": "pig", "play": {"processes": 2}},
}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("batched")
    with Up(folder, "--workers", 1, "--plugin", ROOT / "examples/pig.py") as up:
        yield up.client


@pytest.mark.xdist_group("batched_games")
@pytest.mark.parametrize("name", LEAGUES)
def test_it_trains_takes_an_upload_rates_and_replays(client, name):
    def done(request):
        job = client.wait(client.start(name, request).id)
        assert job.state == "succeeded", job.error
        return job

    small = {"rating": {"placement_matches": 2}, "training": {"copies": 16}}
    client.create_league(LeagueRequest(name=name, **LEAGUES[name], **small))
    assert done(TrainRequest(steps=3000)).progress.matches > 0
    learned = max(each.id for each in client.snapshots(name) if each.digest)
    upload = client.submit(name, "guest", client.checkpoint(learned))
    for job in client.jobs(name):
        client.wait(job.id)
    assert client.snapshot(upload.id).state == "active"

    rated = done(EvaluateRequest(matches=12, snapshots=[upload.name, "random"]))
    matches = [match for match in client.matches(name) if match.job == rated.id]
    assert len(matches) >= 12
    for match in (matches[0], matches[-1]):
        replay = done(ReplayRequest(match=match.id)).result
        assert replay.confirmed, replay.reason
        assert replay.film
