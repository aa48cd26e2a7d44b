"""A league under `selfplay up`, and what its jobs cost."""

import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from selfplay_league.checkpoints.checkpoint import write_checkpoint
from selfplay_league.core.errors import Conflict
from selfplay_league.wire.jobs import Job, TrainRequest
from selfplay_league.wire.leagues import LeagueRequest
from tests.support.commands import Up
from tests.support.networks import new_learner


class Pair(NamedTuple):
    """One run's two figures: steps a second, unless its row says otherwise."""

    ours: float
    beside: float


class Speed(NamedTuple):
    per_core: float  # steps for each second of CPU time, of the server and all its workers
    on_the_clock: float


def _create(client, league):
    """With only the settings that were given, so that an earlier release's server takes it too."""
    client._send("POST", "/v1/leagues", json=league.model_dump(mode="json", exclude_unset=True))


def _start(client, league, request):
    """Likewise."""
    given = request.model_dump(mode="json", exclude_unset=True) | {"kind": request.kind}
    return client._ask(Job, "POST", f"/v1/leagues/{league}/jobs", json=given)


class Served:
    def __init__(self, up, league, workers):
        self.client, self.cpu_seconds = up.client, up.cpu_seconds
        self.league, self._workers = league, workers

    def run(self, *requests):
        """From the first request to the last job's end, with all else that the service does."""
        cpu, clock = self.cpu_seconds(), time.monotonic()
        jobs = [_start(self.client, self.league.name, request) for request in requests]
        jobs = [self.client.wait(job.id) for job in jobs]
        cpu, clock = self.cpu_seconds() - cpu, time.monotonic() - clock
        assert all(job.state == "succeeded" for job in jobs), [job.error for job in jobs]
        steps = sum(job.progress.steps for job in jobs)
        return Speed(steps / cpu, steps / clock)

    def settle(self):
        """Cancel placements. That may end a worker's child, so small jobs then warm them all."""
        self._drain(cancel=True)
        twin = f"twin{len(self.client.leagues())}"
        # Validation would add this release's defaults, which an earlier server refuses.
        _create(self.client, LeagueRequest.model_construct(name=twin, game="openspiel:catch"))
        for number in range(self._workers):
            _start(self.client, twin, TrainRequest(player=f"learner{number}", steps=20_000))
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
            network = new_learner(game, seed, **dict(self.league.network)).network
            self.client.submit(self.league.name, "rival", write_checkpoint(network, game.spec.name))
        self.settle()
        return [f"rival@{number + 1}" for number in range(count)]


@contextmanager
def served(league, workers=1, plugin=None, flags=()):
    flags = [*flags, "--workers", workers, *(["--plugin", plugin] if plugin else [])]
    with tempfile.TemporaryDirectory() as folder, Up(Path(folder), *flags) as up:
        _create(up.client, league)
        service = Served(up, league, workers)
        service.settle()
        yield service
