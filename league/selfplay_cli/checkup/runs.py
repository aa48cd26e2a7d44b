"""Training through the service, as `selfplay up` would. Each run has a server to itself."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean

from selfplay_api.config import Config
from selfplay_cli.checkup.cases import CONNECT_FOUR, TimedRun
from selfplay_cli.checkup.node import LoadMeter
from selfplay_cli.checkup.report import Speed
from selfplay_cli.local import admin_client, local_service
from selfplay_league.client import Client
from selfplay_league.core.device import Device
from selfplay_league.core.errors import SelfplayError
from selfplay_league.core.names import DEFAULT_LEARNER, RANDOM_BOT
from selfplay_league.core.presets import overlaid
from selfplay_league.core.progress import Progress
from selfplay_league.core.records import parse
from selfplay_league.wire.jobs import EvaluateRequest, Job, TrainRequest
from selfplay_league.wire.leagues import LeagueRequest

_POLL_SECONDS = 0.5
_WARM_SHARE = 0.2  # of a timed run's length, which passes before the clock starts
_ENDLESS = 10**12  # steps
_LEARNING_STEPS = 90_000
_MATCHES = 400
_LEAST_WIN_RATE = 0.7  # an untrained network has a half


class RunFailed(SelfplayError):
    pass


def check_learning(device: Device, deadline: float) -> str:
    """Train in several parts on the device, and play the result in a CPU slot. Says how it did."""
    league = LeagueRequest.model_validate(
        {
            "name": "learning",
            "game": CONNECT_FOUR,
            "training": {"snapshot_every": _LEARNING_STEPS // 2},
            "rating": {"placement_matches": 2},
        }
    )
    with _service([device], cpu_jobs=1) as client:
        client.create_league(league)
        training = client.start(league.name, TrainRequest(steps=_LEARNING_STEPS, seed=0))
        trained = _finished(client, training, deadline)
        request = EvaluateRequest(matches=_MATCHES, snapshots=(DEFAULT_LEARNER, RANDOM_BOT), seed=0)
        _finished(client, client.start(league.name, request), deadline)
        win_rate = fmean(
            match.scores[match.lineup.index(trained.snapshot)] > 0
            for match in client.matches(league.name)
            if trained.snapshot is not None and trained.snapshot in match.lineup
        )
    found = f"after {_LEARNING_STEPS:,} steps it wins {win_rate:.0%} against random, on the CPU"
    if win_rate < _LEAST_WIN_RATE:
        raise RunFailed(f"{found}, and should win {_LEAST_WIN_RATE:.0%}")
    return found


def time_run(run: TimedRun, seconds: float, meter: LoadMeter, deadline: float) -> Speed:
    """The clock starts once every job has warmed up, which leaves out imports and compiling."""
    replicas = run.replicas or 1
    # Only a part's end tells how many replicas took part. The other runs need none.
    part_seconds = seconds if run.replicas else 86_400
    endless = {"snapshot_every": _ENDLESS, "part_seconds": part_seconds, "replicas": replicas}
    settings = overlaid(run.settings, {"training": endless})
    names = [f"timed-{number}" for number in range(run.jobs)]

    with _service(run.slots, cpu_jobs=0, cores=replicas) as client:
        for name in names:
            fields = {"name": name, "game": run.game, **settings}
            client.create_league(parse(LeagueRequest, fields, run.name))
        jobs = [client.start(name, TrainRequest(steps=_ENDLESS, seed=0)) for name in names]
        polls = _polls(client, jobs, deadline)
        playing = next(now for now in polls if all(job.progress.steps for job in now))
        warm = next(now for now in polls if _least_seconds(playing, now) >= _WARM_SHARE * seconds)
        meter.sample()
        for last in polls:
            meter.sample()
            if _least_seconds(warm, last) >= seconds:
                break
        if run.replicas:
            metrics = next(found for _ in polls if (found := client.metrics(names[0])))
            present = min(metric.values["replicas"] for metric in metrics)
            if present != replicas:
                raise RunFailed(f"only {present:g} of {replicas} replicas took part")
    rates = [_rate(then.progress, now.progress) for then, now in zip(warm, last, strict=True)]
    return Speed(run.name, sum(rates), meter.mean())


def _least_seconds(earlier: Sequence[Job], later: Sequence[Job]) -> float:
    """That every job has trained in between."""
    pairs = zip(earlier, later, strict=True)
    return min(now.progress.seconds - then.progress.seconds for then, now in pairs)


def _rate(first: Progress, last: Progress) -> float:
    return (last.steps - first.steps) / (last.seconds - first.seconds)


@contextmanager
def _service(slots: list[Device], cpu_jobs: int, cores: int = 1) -> Iterator[Client]:
    with (
        tempfile.TemporaryDirectory() as folder,
        local_service(Config(Path(folder)), 0, slots, cores=cores, cpu_jobs=cpu_jobs) as server,
        admin_client(server) as client,
    ):
        yield client


def _finished(client: Client, job: Job, deadline: float) -> Job:
    return next(now for [now] in _polls(client, [job], deadline) if not now.open)


def _polls(client: Client, jobs: list[Job], deadline: float) -> Iterator[list[Job]]:
    """The jobs, again and again. A fault that the service would get over is a failure here."""
    while time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        jobs = [client.job(job.id) for job in jobs]
        for job in jobs:
            if fault := job.error or "; ".join(job.notes):
                printed = "".join(each.text for each in client.log(job.id))
                raise RunFailed(f"{fault} {printed[-300:]}".strip())
        yield jobs
    steps = sum(job.progress.steps for job in jobs)
    raise RunFailed(f"its time ran out, after {steps:,} steps")
