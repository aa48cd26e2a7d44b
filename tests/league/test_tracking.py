import sys

from selfplay_api.config import Config
from tests.support.service import Service


def test_only_a_train_job_is_tracked_and_no_run_is_begun_for_another(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "wandb", None)
    with Service(Config(tmp_path / "data")) as service:
        service.create()
        [job] = service.claimable()
        for tracker in ("--wandb", "--tensorboard"):
            said = service.command("track", job, tracker, tmp_path / "runs", status=1)
            assert "is of the kind describe; only train jobs can be tracked" in said
