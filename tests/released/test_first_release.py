"""Release 0.1.0's own client, command and worker, against a server that holds all that is new."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from selfplay_api.config import Config
from selfplay_league.wire.jobs import EvaluateRequest, ReplayRequest, TrainRequest
from tests.released import first_release
from tests.released.data_folder import METHODS, fill
from tests.support.servers import ROOT
from tests.support.service import ADMIN, Service

COMMIT = "0b2a194"
SOURCE_ROOTS = ("api", "league", "migrations", "workers")


@pytest.fixture
def source(tmp_path):
    archive = subprocess.run(
        ["git", "archive", COMMIT, *SOURCE_ROOTS], cwd=ROOT, capture_output=True
    )
    if archive.returncode:
        pytest.skip("this copy lacks the history that holds release 0.1.0")
    subprocess.run(["tar", "-x", "-C", tmp_path], input=archive.stdout, check=True)
    return os.pathsep.join(str(tmp_path / root) for root in SOURCE_ROOTS)


def start_jobs_beside_newer_snapshots(service):
    """In a league of 0.1.0: those that its worker can run rightly, and those that it cannot."""
    client = service.client

    def start(request):
        return client.start("first", request).id

    first_release.league(service, "first", rating={"placement_matches": 2})
    client.retune("first", {"learners": {name: METHODS[name] for name in ("zero", "magnet")}})
    for player in ("zero", "magnet"):
        start(TrainRequest(player=player, steps=200))
    service.drain()
    start(EvaluateRequest(snapshots=("magnet", "random"), matches=2))
    service.drain()
    played_by_newer = client.matches("first")[-1].id
    its_own = [
        start(ReplayRequest(match=played_by_newer)),
        start(EvaluateRequest(snapshots=("magnet", "random"), matches=2)),
        start(TrainRequest(player="heir", start="magnet@1", steps=200)),
    ]
    not_its_own = [
        start(EvaluateRequest(snapshots=("zero", "random"), matches=2)),
        start(TrainRequest(player="fork", start="zero@1", steps=200)),
        start(TrainRequest(player="zero", steps=200)),
        start(TrainRequest(player="magnet", steps=200)),
    ]
    return its_own, not_its_own


def test_it_reads_everything_and_runs_only_what_it_runs_rightly(source, tmp_path):
    with Service(Config(tmp_path / "data")) as service:
        client = service.client
        fill(service)
        its_own, not_its_own = start_jobs_beside_newer_snapshots(service)
        for league in ("ttt", "mmo", "methods", "tuned", "cup"):
            not_its_own.append(client.start(league, EvaluateRequest(matches=2)).id)

        environment = {"PYTHONPATH": source, "SELFPLAY_URL": service.url, "SELFPLAY_TOKEN": ADMIN}
        program = [sys.executable, "-P", Path(__file__).with_name("first_program.py")]
        subprocess.run(program, cwd=tmp_path, env=os.environ | environment, check=True)

        done = [*client.jobs("own"), *map(client.job, its_own)]
        assert {(job.state, job.worker) for job in done} == {("succeeded", "old")}
        kinds = {"describe", "admit", "train", "evaluate", "gate", "exploit", "replay"}
        assert {job.kind for job in done} == kinds
        assert client.job(its_own[0]).result.confirmed
        assert {client.job(id).attempt for id in not_its_own} == {0}

        service.drain()
        assert {client.job(id).state for id in not_its_own} == {"succeeded"}
