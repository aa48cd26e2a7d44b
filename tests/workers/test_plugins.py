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


def test_a_broken_game_fails_its_jobs_rates_nothing_and_the_worker_lives(tmp_path):
    causes = {
        "raise": "seats 'a', 'b', at step 3",
        "hang": "no answer in 1 s",
        "deadlock": "hung in native code",
    }
    plugins = check_plugins([games.__file__])
    with (
        Service(Config(tmp_path / "data")) as service,
        closing(Runner(service.api, "w", CPU, Cache(tmp_path, 10**6), Stop(5), plugins)) as runner,
    ):
        client, service.plugin = service.client, games.plugin
        for name in (*causes, "sound"):
            options = {"fault": name}
            # Where the seats are said to compete, describing the game plays no match.
            play = {"step_seconds": 1 if name in causes else 60, "cooperative": False}
            service.league(name, game="plugin:Faulty", plugin="games", options=options, play=play)
        for name, cause in causes.items():
            job = client.start(name, TrainRequest(role="a", steps=100)).id
            runner.run_job(job)
            assert (client.job(job).state, client.job(job).attempt) == ("failed", 1)
            assert cause in client.job(job).error
            assert "games.py" in client.log(job)[0].text

        upload = client.submit(
            "raise", "ada", new_checkpoint(games.open_ours("Faulty"), role="a"), "a"
        )
        sound = client.start("sound", TrainRequest(role="a", steps=100)).id
        for job in service.claimable():
            runner.run_job(job)
        assert "KeyError: 'north'" in client.snapshot(upload.id).reason
        assert [client.matches(name) for name in causes] == [[], [], []]
        assert client.job(sound).state == "succeeded"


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
