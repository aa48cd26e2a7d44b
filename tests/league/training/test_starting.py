import pytest
import torch

from selfplay_api.config import Config
from selfplay_league.core.errors import BadInput
from selfplay_league.core.plugins import Plugin
from selfplay_league.core.progress import Budget
from selfplay_league.core.records import parse
from selfplay_league.games.game import open_game
from selfplay_league.training import algorithms
from selfplay_league.training.learner import Learner
from selfplay_league.wire.jobs import TrainRequest
from selfplay_league.wire.leagues import LeagueRequest
from tests.league.training.test_part import train
from tests.support.networks import new_learner
from tests.support.servers import ROOT
from tests.support.service import Service

GAME = "openspiel:tic_tac_toe"
IMITATION = {"algorithm": "imitation", "random_opening": 0}


@pytest.fixture
def one_new_file(monkeypatch):
    folders = [*algorithms.__path__, str(ROOT / "tests/support/algorithms")]
    monkeypatch.setattr(algorithms, "__path__", folders)


def test_an_algorithm_that_is_not_built_in_needs_a_plugin():
    with pytest.raises(BadInput, match=r"training\.algorithm names something in a plugin"):
        parse(LeagueRequest, {"name": "a", "game": GAME, "training": IMITATION}, "the league")


@pytest.mark.usefixtures("all_copies")
def test_a_new_file_acts_updates_and_resumes_in_its_own_way(one_new_file, tic_tac_toe):
    learner = new_learner(tic_tac_toe)
    settings = {"training": IMITATION}
    first = train(tic_tac_toe, learner, Budget(steps=300), settings=settings)
    updates = learner.algorithm_state.fields["updates"]
    resumed = Learner.from_bytes(learner.to_bytes())
    second = train(tic_tac_toe, resumed, Budget(steps=300), settings=settings, seed=1)

    last = second.measurements[-1].values
    assert last["buffer"] == first.progress.steps + second.progress.steps
    assert not torch.equal(resumed.network.actor.weight, learner.network.actor.weight)
    assert resumed.algorithm_state.fields["updates"] > updates > 1
    assert torch.equal(second.snapshot.actor.weight, 2 * resumed.network.actor.weight)


@pytest.mark.usefixtures("all_copies")
def test_a_learner_goes_on_under_another_algorithm(one_new_file, tic_tac_toe):
    learner = new_learner(tic_tac_toe)
    train(tic_tac_toe, learner, Budget(steps=100), settings={"training": IMITATION})
    part = train(tic_tac_toe, Learner.from_bytes(learner.to_bytes()), Budget(steps=300))
    assert {"clipfrac", "explained_variance"} < part.measurements[-1].values.keys()


def test_a_plugins_algorithm_keeps_a_name_that_a_built_in_one_has():
    plugin = Plugin()

    @plugin.algorithm
    def ppo(*_):
        return {"mine": 1}

    def metrics(game):
        settings = {"training": {"algorithm": "ppo"}}
        part = train(game, new_learner(game), Budget(steps=100), settings=settings)
        return part.measurements[-1].values.keys() & {"mine", "clipfrac"}

    assert metrics(open_game(GAME, plugin=plugin)) == {"mine"}
    assert metrics(open_game(GAME)) == {"clipfrac"}


def test_a_league_trains_by_the_new_file_and_keeps_its_snapshots(one_new_file, tmp_path):
    with Service(Config(tmp_path)) as service:
        league = service.league(training=IMITATION | {"snapshot_every": 150})
        job = service.client.start(league, TrainRequest(steps=300))
        service.drain()
        job = service.client.job(job.id)
        assert (job.state, job.attempt) == ("succeeded", 2)
        assert service.client.metrics(league)[-1].values["buffer"] > 200
        assert "main@2" in [row.name for row in service.client.leaderboard(league)]
