"""Each kind of game that steps in batches, through the service."""

import pytest

from selfplay_api.config import Config
from selfplay_league.core.plugins import load_plugin
from selfplay_league.wire.jobs import EvaluateRequest, ReplayRequest, TrainRequest
from tests.support.servers import ROOT
from tests.support.service import Service

LEAGUES = {
    "pgx": {"game": "pgx:tic_tac_toe"},
    "search": {
        "game": "pgx:tic_tac_toe",
        "preset": "alphazero",
        "training": {"copies": 16, "plays": "search-2"},
        "alphazero": {"simulations": 2},
    },
    "vector": {
        "game": "gymnasium:CartPole-v1",
        "options": {"vectorization_mode": "vector_entry_point", "max_episode_steps": 10},
    },
    # Its forks come from a process in which the first league has started JAX.
    "own": {
        "game": "plugin:Pig",
        "plugin": "pig",
        "options": {"goal": 10},
        "play": {"processes": 2},
    },
}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(Config(tmp_path_factory.mktemp("batched"))) as service:
        service.plugin = load_plugin(str(ROOT / "examples/pig.py"))
        yield service


@pytest.mark.parametrize("name", LEAGUES)
def test_it_trains_takes_an_upload_rates_and_replays(service, name):
    client = service.client

    def done(request):
        started = client.start(name, request)
        service.drain()
        job = client.job(started.id)
        assert job.state == "succeeded", job.error
        return job

    service.league(name, rating={"placement_matches": 2}, **LEAGUES[name])
    assert done(TrainRequest(steps=200)).progress.matches > 0
    learned = max(each.id for each in client.snapshots(name) if each.digest)
    upload = client.submit(name, "guest", client.checkpoint(learned))
    service.drain()
    assert client.snapshot(upload.id).state == "active"

    rated = done(EvaluateRequest(matches=12, snapshots=[upload.name, "random"]))
    matches = [match for match in client.matches(name) if match.job == rated.id]
    assert len(matches) >= 12
    for match in (matches[0], matches[-1]):
        replay = done(ReplayRequest(match=match.id)).result
        assert replay.confirmed, replay.reason
        assert replay.film
