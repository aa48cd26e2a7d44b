from contextlib import closing

import pytest

from selfplay_api.config import Config
from selfplay_league.core.device import CPU
from selfplay_league.core.errors import BadInput
from selfplay_league.wire.jobs import TrainRequest
from selfplay_workers.cache import Cache
from selfplay_workers.plugins import check_plugins
from selfplay_workers.presence import describe_worker
from selfplay_workers.runner import Runner
from selfplay_workers.stop import Stop
from tests.support import games
from tests.support.networks import new_checkpoint
from tests.support.service import Service


@pytest.fixture
def service(tmp_path):
    with Service(Config(tmp_path / "data")) as service:
        service.plugin = games.plugin
        yield service


def start_training(service, fault, step_seconds=60):
    """In a league that is named after its game's fault."""
    # Where the seats are said to compete, describing the game plays no match.
    play = {"step_seconds": step_seconds, "cooperative": False}
    service.create(fault, game="plugin:Faulty", plugin="games", options={"fault": fault}, play=play)
    service.run(service.claimable()[-1])
    return service.client.start(fault, TrainRequest(role="a", steps=100)).id


def assert_failed_at_once(service, id, cause):
    job = service.client.job(id)
    assert (job.state, job.attempt) == ("failed", 1)
    assert cause in job.error
    assert service.client.matches(job.league) == []


def test_a_game_that_raises_fails_its_jobs_and_rates_nothing(service, capsys):
    job = start_training(service, "raise")
    checkpoint = new_checkpoint(games.open_ours("Faulty"), role="a")
    upload = service.client.submit("raise", "ada", checkpoint, "a")
    service.drain()
    assert_failed_at_once(service, job, "seats 'a', 'b', at step 3")
    assert "games.py" in capsys.readouterr().err
    assert "KeyError: 'north'" in service.client.snapshot(upload.id).reason


def test_a_game_that_hangs_fails_its_job_and_says_where(service, capsys):
    job = start_training(service, "hang", step_seconds=1)
    service.run(job)
    assert_failed_at_once(service, job, "no answer in 1 s")
    assert "games.py" in capsys.readouterr().err


def test_a_game_that_hangs_in_native_code_fails_its_job_and_the_worker_lives(service, tmp_path):
    plugins = {"games": games.__file__}
    stuck = start_training(service, "deadlock", step_seconds=1)
    sound = start_training(service, "sound")
    with closing(Runner(service.api, "w", CPU, Cache(tmp_path, 10**6), Stop(5), plugins)) as runner:
        runner.run_job(stuck)
        runner.run_job(sound)
    assert_failed_at_once(service, stuck, "hung in native code")
    assert "games.py" in service.client.log(stuck)[0].text
    assert service.client.job(sound).state == "succeeded"


def test_a_worker_takes_a_plugins_jobs_only_if_it_was_started_with_it():
    plain, extended = describe_worker([CPU]), describe_worker([CPU], plugins=["money"])
    assert set(extended.queues) - set(plain.queues) >= {
        "train.plugin+money",
        "admit.gymnasium+money",
    }
    assert not [queue for queue in plain.queues if "plugin" in queue or "+" in queue]


def test_a_plugin_is_tried_before_the_worker_starts(tmp_path):
    (tmp_path / "games.py").write_text("import nowhere")
    with pytest.raises(BadInput, match="No module named 'nowhere'"):
        check_plugins([str(tmp_path / "games.py")])
    with pytest.raises(BadInput, match="two plugins are named 'games'"):
        check_plugins([games.__file__, str(tmp_path / "games.py")])
