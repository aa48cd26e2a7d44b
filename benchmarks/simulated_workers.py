"""Workers that speak the real protocol, to Redis and the API, and make up their results."""

import base64
import json
import logging
import random
import threading
from contextlib import ExitStack, suppress

import redis

from selfplay_league.checkpoints.folder import digest_of
from selfplay_league.core.errors import Conflict
from selfplay_league.core.progress import Measurement, Progress
from selfplay_league.wire import work
from selfplay_league.wire.fleet import WorkerReport
from selfplay_workers.api import WorkerApi
from selfplay_workers.lease import Lease
from selfplay_workers.presence import present

QUEUES = [f"{kind}.openspiel" for kind in ("describe", "train", "evaluate")]
REPORT = WorkerReport(version="simulated", devices=["cpu"], games={}, queues=QUEUES)
LEARNER_BYTES, CHECKPOINT_BYTES = 1_500_000, 500_000


class SimulatedWorkers(ExitStack):
    """A thread and a connection each. Their jobs take no time, and their caches are warm."""

    def __init__(self, fleet, count, spec):
        super().__init__()
        self.finished, self.failures, self.late_reports = [], [], []
        presence = logging.getLogger(present.__module__)
        presence.addFilter(self.late_reports.append)  # which keeps them from being printed
        self.callback(presence.removeFilter, self.late_reports.append)
        self._spec, self._leaving = spec, threading.Event()
        self._redis = self.enter_context(
            redis.Redis.from_url(fleet.redis.url, max_connections=count)
        )
        threads = [
            threading.Thread(target=self._serve, args=[fleet, f"simulated-{number}"])
            for number in range(count)
        ]
        for thread in threads:
            thread.start()
            self.callback(thread.join)
        self.callback(self._leaving.set)

    def _serve(self, fleet, name):
        rng = random.Random(name)
        try:
            with (
                WorkerApi(fleet.url, fleet.worker_token) as api,
                present(api, name, REPORT, fleet.folder, self.failures.append),
            ):
                while not self._leaving.is_set():
                    if message := self._redis.brpop(QUEUES, timeout=2):
                        [[job], *_] = json.loads(base64.b64decode(json.loads(message[1])["body"]))
                        with suppress(Conflict):
                            self._run(api, name, job, rng)
        except Exception as error:
            self.failures.append(error)

    def _run(self, api, name, job, rng):
        claim = api.claim(job, name)
        with Lease(api, job, claim, output=str):
            outcome = self._outcome(api, claim.order, rng)
            api.finish(job, work.Finish(attempt=claim.attempt, outcome=outcome, log="made up"))
        self.finished.append(job)

    def _outcome(self, api, order, rng):
        if order.kind == "describe":
            return work.Described(spec=self._spec)
        if order.kind == "evaluate":
            scores = [rng.sample([1, -1], 2) for round in order.rounds for _ in round]
            results = [work.Result(scores=each, metrics=[], steps=20) for each in scores]
            return work.Evaluated(game_version=self._spec.version, results=results)
        files = [random.randbytes(size) for size in (LEARNER_BYTES, CHECKPOINT_BYTES)]
        for file in files:
            api._send("PUT", f"/v1/files/{digest_of(file)}", content=file)
        values = {f"metric_{number}": rng.random() for number in range(12)}
        return work.Trained(
            learner=digest_of(files[0]),
            checkpoint=digest_of(files[1]),
            progress=Progress(fraction=1, steps=order.budget.steps),
            usage=[],
            measurements=[Measurement(steps=steps, values=values) for steps in range(10)],
        )
