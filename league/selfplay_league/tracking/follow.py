"""Following a job. A tracker only reads from the API, so training never waits for one."""

import time
from collections.abc import Iterator

from selfplay_league.client import Client
from selfplay_league.core.errors import BadInput
from selfplay_league.wire.jobs import Job
from selfplay_league.wire.leagues import Metric

_POLL_SECONDS = 0.5


def train_job(client: Client, id: int) -> Job:
    job = client.job(id)
    if job.kind != "train":
        raise BadInput(f"job {id} is of the kind {job.kind}; only train jobs can be tracked")
    return job


def follow_metrics(client: Client, job: int) -> Iterator[Metric]:
    """Every metric of the job, from its first, until the job ends."""
    last = 0
    for state in client.watch(job):
        for metric in client.metrics(state.league, job=job, after=last):
            last = metric.id
            yield metric
        if state.open:
            time.sleep(_POLL_SECONDS)
