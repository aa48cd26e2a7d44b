"""The service itself: its capacity, its delays and its memory. Figures are medians of 3 runs."""

import argparse
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from statistics import median

import psutil

from benchmarks.simulated_workers import SimulatedWorkers
from selfplay_league.checkpoints.checkpoint import write_checkpoint
from selfplay_league.games.game import open_game
from selfplay_league.training.progress import Progress
from selfplay_league.wire.jobs import EvaluateRequest, TrainRequest
from selfplay_league.wire.leagues import LeagueRequest
from selfplay_league.wire.work import Heartbeat
from selfplay_workers.api import WorkerApi
from tests.support.commands import SELFPLAY, Up
from tests.support.fleet import Fleet
from tests.support.networks import new_learner
from tests.support.waiting import until

GAME = "openspiel:connect_four"
LEARNERS, SHORT_JOBS, SHORT_MATCHES, LONG_MATCHES, HOLDERS, BEATS = 20, 200, 40, 3200, 20, 15
SNAPSHOTS_A_MINUTE = 8


@contextmanager
def started(database, workers):
    """One API process, with the default lease."""
    with tempfile.TemporaryDirectory() as folder:
        url = {"SELFPLAY_DATABASE_URL": f"sqlite:///{folder}/selfplay.db"}
        settings = url if database == "sqlite" else {}
        with Fleet(Path(folder), workers, processes=1, lease=30, **settings) as fleet:
            yield fleet


def cpu_seconds(fleet):
    """Of the API, and of Postgres if there is one, with the processes that they have ended."""
    total = 0
    for process in fleet.api.family() + (fleet.postgres.process.family() if fleet.postgres else []):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def timed(fleet, work):
    """Seconds on the clock, and of the server's CPU time."""
    clock, cpu = time.monotonic(), cpu_seconds(fleet)
    work()
    return time.monotonic() - clock, cpu_seconds(fleet) - cpu


def drain(fleet, workers, league, requests, parts):
    """Time a backlog, from the moment that its league is resumed."""
    fleet.client.pause(league)
    for request in requests:
        fleet.client.start(league, request)
    due = len(workers.finished) + parts

    def work():
        fleet.client.pause(league, False)
        until(lambda: len(workers.finished) >= due or workers.failures, "the backlog", 600)

    spent = timed(fleet, work)
    assert not workers.failures, workers.failures
    assert not fleet.client.jobs(league, "queued") + fleet.client.jobs(league, "running")
    return spent


def heartbeats(fleet, league):
    """With no worker live, nobody else takes these jobs."""
    jobs = [fleet.client.start(league, EvaluateRequest(matches=2)).id for _ in range(HOLDERS)]
    with closing(WorkerApi(fleet.url, fleet.worker_token)) as api:
        beats = {
            job: Heartbeat(attempt=api.claim(job, "holder").attempt, progress=Progress())
            for job in jobs
        }
        with ThreadPoolExecutor(4) as pool:
            sent = jobs * BEATS
            _, cpu = timed(
                fleet, lambda: list(pool.map(lambda job: api.heartbeat(job, beats[job], 30), sent))
            )
    for job in jobs:
        fleet.client.cancel(job)
    return cpu / len(sent)


def load_run(fleet, workers, league):
    fleet.client.create_league(LeagueRequest(name=league, game=GAME))
    until(
        lambda: [job.open for job in fleet.client.jobs(league)] == [False] * 2, "the bots' rating"
    )
    training = [TrainRequest(player=f"learner-{n}", steps=1000) for n in range(LEARNERS)]
    _, train_cpu = drain(fleet, workers, league, training, 2 * LEARNERS)  # and their placements
    short = [EvaluateRequest(matches=SHORT_MATCHES)] * SHORT_JOBS
    seconds, cpu = drain(fleet, workers, league, short, SHORT_JOBS)
    long = EvaluateRequest(matches=LONG_MATCHES)
    long_seconds, long_cpu = timed(
        fleet, lambda: fleet.client.wait(fleet.client.start(league, long).id)
    )
    return {
        f"jobs of {SHORT_MATCHES} matches a second": SHORT_JOBS / seconds,
        "  their results a second": SHORT_JOBS * SHORT_MATCHES / seconds,
        "  CPU ms a job": 1000 * cpu / SHORT_JOBS,
        f"results a second from one job of {LONG_MATCHES:,}": LONG_MATCHES / long_seconds,
        "  CPU ms a result": 1000 * long_cpu / LONG_MATCHES,
        "CPU ms a train part, with its snapshot and placement": 1000 * train_cpu / LEARNERS,
    }


def load(arguments):
    """Backlogs of made-up connect-four jobs. CPU time is the API's and the database's."""
    spec = open_game(GAME).spec
    for database in arguments.databases:
        with started(database, workers=0) as fleet:
            for count in arguments.workers:
                with SimulatedWorkers(fleet, count, spec) as workers:
                    until(lambda count=count: len(fleet.client.workers()) == count, "the workers")
                    runs = [
                        load_run(fleet, workers, league := f"{count}-{run}")
                        for run in range(arguments.runs)
                    ]
                print(f"{database}, {count} workers")
                for name in runs[0]:
                    print(f"  {name}: {median(run[name] for run in runs):,.2f}", flush=True)
            beat = median(heartbeats(fleet, league) for _ in range(arguments.runs))
            print(f"{database}: CPU ms a heartbeat: {1000 * beat:.2f}")
            print(f"{database}: leases lost: {fleet.api.output().count('lease lost')}")


def first_rating(arguments):
    """From the POST of a checkpoint to its fitted rating, on a warm `selfplay up`."""
    game, seconds = open_game(GAME), []
    with tempfile.TemporaryDirectory() as folder, Up(Path(folder)) as up:
        client = up.client

        def is_rated(id):
            rows = client.leaderboard("c4")
            return any(row.snapshot == id and row.caveat != "unplayed" for row in rows)

        client.create_league(LeagueRequest(name="c4", game=GAME))
        for seed in range(arguments.runs):
            checkpoint = write_checkpoint(new_learner(game, seed).network, GAME)
            until(lambda: not any(job.open for job in client.jobs()), "a quiet league")
            posted = time.monotonic()
            id = client.submit("c4", "ada", checkpoint).id
            until(lambda id=id: is_rated(id), "its rating")
            seconds.append(time.monotonic() - posted)
    print(f"POST to first rating: {median(seconds):.2f} s; the slowest took {max(seconds):.2f} s")


def help_time(arguments):
    """`selfplay --help`."""
    seconds = []
    for _ in range(arguments.runs):
        before = time.monotonic()
        subprocess.run([SELFPLAY, "--help"], check=True, capture_output=True)
        seconds.append(time.monotonic() - before)
    print(f"selfplay --help: {median(seconds):.3f} s")


def memory(arguments):
    """Resident megabytes of each process, in a real league with a steady flow of work."""
    game = open_game(GAME)
    with started("postgres", workers=1) as fleet:
        client = fleet.client
        client.create_league(LeagueRequest(name="c4", game=GAME))
        fleet.await_quiet()
        processes = fleet.api.family()[0], *fleet.workers["w0"].family()
        print("minute", "server", "Celery", "supervisor", "child", "jobs", "snapshots", sep="\t")
        for minute in range(1, arguments.minutes + 1):
            client.submit("c4", "ada", write_checkpoint(new_learner(game, minute).network, GAME))
            for _ in range(SNAPSHOTS_A_MINUTE):
                due = time.monotonic() + 60 / SNAPSHOTS_A_MINUTE
                job = client.wait(client.start("c4", TrainRequest(steps=10_000)).id)
                assert job.state == "succeeded", job
                time.sleep(max(0, due - time.monotonic()))
            counts = len(client.jobs()), len(client.leaderboard("c4"))
            sizes = [f"{each.memory_info().rss / 1e6:.1f}" for each in processes]
            print(minute, *sizes, *counts, sep="\t", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    works = {"load": load, "first-rating": first_rating, "help": help_time, "memory": memory}
    parser.add_argument("work", choices=works)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--workers", type=int, nargs="+", default=[20, 200])
    databases = ["sqlite", "postgres"]
    parser.add_argument("--databases", nargs="+", choices=databases, default=databases)
    parser.add_argument("--minutes", type=int, default=30)
    arguments = parser.parse_args()
    works[arguments.work](arguments)


if __name__ == "__main__":
    main()
