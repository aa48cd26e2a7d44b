"""A worker whose pool spawns its processes, as on macOS."""

import json
import os

from selfplay_league.wire.jobs import TrainRequest
from selfplay_league.wire.leagues import LeagueRequest
from tests.support.fleet import Fleet
from tests.support.service import SMALL

SPAWN = """
import sys
if "worker" in sys.orig_argv:
    import billiard
    billiard.set_start_method("spawn", force=True)
"""


def test_a_spawned_pool_runs_jobs_keeps_our_logs_and_hears_of_a_stop(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SPAWN)
    path = os.pathsep.join([str(tmp_path), *filter(None, [os.environ.get("PYTHONPATH")])])
    database = f"sqlite:///{tmp_path}/selfplay.db"
    with Fleet(tmp_path, workers=0, processes=1, lease=30, SELFPLAY_DATABASE_URL=database) as fleet:
        worker = fleet.start_worker("mac", "--kind", "describe", "--kind", "train", PYTHONPATH=path)
        endless = {"training": {"snapshot_every": 10**9, "part_seconds": 3600, "copies": 16}}
        fleet.client.create_league(LeagueRequest(name="ttt", **SMALL | endless))
        job = fleet.client.start("ttt", TrainRequest(steps=10**9))
        worker.await_(lambda: fleet.client.job(job.id).state == "running", "the job's start")
        assert any("billiard.spawn" in " ".join(each.cmdline()) for each in worker.family())

        worker.popen.terminate()  # the pool's parent alone
        assert worker.popen.wait(timeout=90) == 0
        lines = [json.loads(line) for line in worker.output().splitlines()]
        said = [line["message"] for line in lines if line.get("job") == job.id]
        assert said == ["attempt started", "attempt ended"]
