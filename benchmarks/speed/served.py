"""A league under `selfplay up`, and what its jobs cost."""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from selfplay_league.checkpoints.checkpoint import write_checkpoint
from selfplay_league.checkpoints.manifest import Architecture
from selfplay_league.client import Client
from selfplay_league.errors import Conflict
from selfplay_league.training.learner import Learner
from selfplay_league.wire.jobs import TrainRequest
from selfplay_league.wire.leagues import LeagueRequest


class Pair(NamedTuple):
    """One run's two figures: steps a second, unless its row says otherwise."""

    ours: float
    beside: float


class Speed(NamedTuple):
    per_core: float  # steps for each second of CPU time, of the server and all its workers
    on_the_clock: float


class Served:
    def __init__(self, client, process, league, workers):
        self.client, self._process, self.league, self._workers = client, process, league, workers

    def cpu_seconds(self):
        total = 0
        for process in (self._process, *self._process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])  # with the children that have ended
        return total

    def run(self, *requests):
        """From the first request to the last job's end, with all else that the service does."""
        cpu, clock = self.cpu_seconds(), time.monotonic()
        jobs = [self.client.start(self.league.name, request) for request in requests]
        jobs = [self.client.wait(job.id) for job in jobs]
        cpu, clock = self.cpu_seconds() - cpu, time.monotonic() - clock
        assert all(job.state == "succeeded" for job in jobs), [job.error for job in jobs]
        steps = sum(job.progress.steps for job in jobs)
        return Speed(steps / cpu, steps / clock)

    def settle(self):
        """Cancel placements. That may end a worker's child, so small jobs then warm them all."""
        self._drain(cancel=True)
        twin = f"twin{len(self.client.leagues())}"
        self.client.create_league(LeagueRequest(name=twin, game="openspiel:kuhn_poker"))
        for number in range(self._workers):
            self.client.start(twin, TrainRequest(player=f"learner{number}", steps=20_000))
        self._drain(cancel=False)

    def _drain(self, cancel):
        while jobs := [job for job in self.client.jobs() if job.open]:
            for job in jobs:
                if cancel and job.kind == "evaluate":
                    with suppress(Conflict):  # it has just ended
                        self.client.cancel(job.id)
            time.sleep(0.5)

    def enter(self, game, count):
        """Post so many new networks as the player `rival`, and return their snapshots' names."""
        for seed in range(count):
            network = new_learner(game, self.league, seed).network
            self.client.submit(self.league.name, "rival", write_checkpoint(network, game.spec.name))
        self.settle()
        return [f"rival@{number + 1}" for number in range(count)]


def new_learner(game, league, seed):
    role = game.spec.role()
    return Learner.fresh(Architecture.choose(role, league.network, game.spec.embedding), seed)


@contextmanager
def served(league, workers=1, plugin=None):
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--port", "0", "--data-dir", folder, "--workers", str(workers)]
        flags += ["--plugin", str(plugin)] if plugin else []
        command = [sys.executable, "-m", "selfplay_cli", "up", *flags]
        env = os.environ | {"PYTHONUNBUFFERED": "1"}
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, env=env
        ) as server:
            try:
                url = next(
                    m[1] for line in server.stdout if (m := re.match(r"Serving (\S+)", line))
                )
                with Client(url, Path(folder, "token").read_text()) as client:
                    client.create_league(league)
                    service = Served(client, psutil.Process(server.pid), league, workers)
                    service.settle()
                    yield service
            finally:
                server.terminate()
