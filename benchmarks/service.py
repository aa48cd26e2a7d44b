"""The service itself: its capacity, its delays and its memory. Figures are medians of 3 runs."""

import argparse
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

from benchmarks.simulated_workers import REPORT, SimulatedWorkers
from selfplay_league.checkpoints.checkpoint import write_checkpoint
from selfplay_league.core.progress import Progress
from selfplay_league.games.game import open_game
from selfplay_league.wire.jobs import EvaluateRequest, TrainRequest
from selfplay_league.wire.leagues import LeagueRequest
from selfplay_league.wire.work import Heartbeat
from selfplay_workers.api import WorkerApi
from tests.support.commands import SELFPLAY, Up
from tests.support.fleet import Fleet
from tests.support.networks import new_learner
from tests.support.servers import Postgres
from tests.support.waiting import until

GAME = "openspiel:connect_four"
LEARNERS, SHORT_JOBS, SHORT_MATCHES, LONG_MATCHES, BEATS = 10, 200, 40, 3200, 100
SNAPSHOTS_A_MINUTE = 8
POLL = 0.05  # seconds


@contextmanager
def started(database, workers):
    """One API process with the default lease, and a function that gives the server's CPU time."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgres = stack.enter_context(Postgres(durable=True)) if database == "postgres" else None
        url = postgres.new_database() if postgres else f"sqlite:///{folder}/selfplay.db"
        fleet = Fleet(folder, workers, processes=1, lease=30, SELFPLAY_DATABASE_URL=url)

        def cpu_seconds():
            return fleet.api.cpu_seconds() + (postgres.process.cpu_seconds() if postgres else 0)

        yield stack.enter_context(fleet), cpu_seconds


class Load:
    def __init__(self, fleet, cpu_seconds):
        self._fleet, self._client, self._cpu_seconds = fleet, fleet.client, cpu_seconds

    def timed(self, work):
        """Seconds on the clock, and of the server's CPU time."""
        clock, cpu = time.monotonic(), self._cpu_seconds()
        work()
        return time.monotonic() - clock, self._cpu_seconds() - cpu

    def drain(self, workers, league, requests, parts):
        """Time a backlog, from the moment that its league is resumed."""
        self._client.pause(league)
        for request in requests:
            self._client.start(league, request)
        due = len(workers.finished) + parts

        def work():
            self._client.pause(league, False)
            until(
                lambda: len(workers.finished) >= due or workers.failures, "the backlog", 600, POLL
            )

        spent = self.timed(work)
        assert not workers.failures, workers.failures
        assert not self._client.jobs(league, "queued") + self._client.jobs(league, "running")
        return spent

    def run(self, workers, league):
        client = self._client
        client.create_league(LeagueRequest(name=league, game=GAME))
        until(lambda: [job.open for job in client.jobs(league)] == [False] * 2, "the bots' rating")
        training = [TrainRequest(player=f"learner-{n}", steps=1000) for n in range(LEARNERS)]
        _, train_cpu = self.drain(workers, league, training, 2 * LEARNERS)  # with their placements
        short = [EvaluateRequest(matches=SHORT_MATCHES)] * SHORT_JOBS
        seconds, cpu = self.drain(workers, league, short, SHORT_JOBS)
        long = EvaluateRequest(matches=LONG_MATCHES)
        long_seconds, _ = self.timed(lambda: client.wait(client.start(league, long).id))
        return {
            f"jobs of {SHORT_MATCHES} matches a second": SHORT_JOBS / seconds,
            "  their results a second": SHORT_JOBS * SHORT_MATCHES / seconds,
            "  CPU ms a job": 1000 * cpu / SHORT_JOBS,
            f"results a second from one job of {LONG_MATCHES:,}": LONG_MATCHES / long_seconds,
            "CPU ms a train part, with its snapshot and placement": 1000 * train_cpu / LEARNERS,
        }

    def upkeep(self, league):
        """What a worker costs while it is busy. None is live, so nobody else takes the job."""
        job = self._client.start(league, EvaluateRequest(matches=2)).id
        with WorkerApi(self._fleet.url, self._fleet.worker_token) as api:
            beat = Heartbeat(attempt=api.claim(job, "holder").attempt, progress=Progress())
            _, beats = self.timed(lambda: [api.heartbeat(job, beat, 30) for _ in range(BEATS)])
            _, reports = self.timed(lambda: [api.report("holder", REPORT) for _ in range(BEATS)])
            self._client.cancel(job)
            api.leave("holder")
        return {
            "CPU ms a heartbeat": 1000 * beats / BEATS,
            "CPU ms a report": 1000 * reports / BEATS,
        }


def print_medians(title, runs):
    print(title)
    for name in runs[0]:
        print(f"  {name}: {median(run[name] for run in runs):,.1f}", flush=True)


def load(arguments):
    """Backlogs of made-up connect-four jobs. CPU time is the API's and the database's."""
    spec, runs = open_game(GAME).spec, range(arguments.runs)
    for database in arguments.databases:
        with started(database, workers=0) as (fleet, cpu_seconds):
            load = Load(fleet, cpu_seconds)
            for count in arguments.workers:
                with SimulatedWorkers(fleet, count, spec) as workers:
                    until(lambda count=count: len(fleet.client.workers()) == count, "the workers")
                    figures = [load.run(workers, f"{count}-{run}") for run in runs]
                print_medians(f"{database}, {count} workers", figures)
                print(f"  reports not answered: {len(workers.late_reports)}")
            print_medians(database, [load.upkeep(f"{count}-0") for _ in runs])
            print(f"  leases lost: {fleet.api.output().count('lease lost')}")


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
            until(lambda id=id: is_rated(id), "its rating", longest_pause=POLL)
            seconds.append(time.monotonic() - posted)
    print(f"POST to first rating: {median(seconds):.2f} s; the slowest took {max(seconds):.2f} s")


def help_time(arguments):
    seconds = []
    for _ in range(arguments.runs):
        before = time.monotonic()
        subprocess.run([SELFPLAY, "--help"], check=True, capture_output=True)
        seconds.append(time.monotonic() - before)
    print(f"selfplay --help: {median(seconds):.3f} s")


def speed(arguments):
    for work in (help_time, first_rating, load):
        work(arguments)


def memory(arguments):
    """Resident megabytes of each process, in a real league with a steady flow of work."""
    game = open_game(GAME)
    with started("postgres", workers=1) as (fleet, _):
        client = fleet.client
        retention = {"keep_last": arguments.keep_last}
        client.create_league(LeagueRequest(name="c4", game=GAME, retention=retention))
        fleet.await_quiet()
        processes = fleet.api.family()[0], *fleet.workers["w0"].family()
        print("minute", "server", "Celery", "supervisor", "child", "jobs", "snapshots", sep="\t")
        for minute in range(1, arguments.minutes + 1):
            client.submit("c4", "ada", write_checkpoint(new_learner(game, minute).network, GAME))
            for _ in range(SNAPSHOTS_A_MINUTE):
                due = time.monotonic() + 60 / SNAPSHOTS_A_MINUTE
                job = client.wait(client.start("c4", TrainRequest(steps=3000)).id)
                assert job.state == "succeeded", job
                time.sleep(max(0, due - time.monotonic()))
            counts = len(client.jobs()), len(client.leaderboard("c4"))
            sizes = [f"{each.memory_info().rss / 1e6:.1f}" for each in processes]
            print(minute, *sizes, *counts, sep="\t", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    works = {"help": help_time, "first-rating": first_rating, "load": load}
    works |= {"speed": speed, "memory": memory}
    parser.add_argument("work", choices=works, nargs="?", default="speed", help="speed: first 3")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--workers", type=int, nargs="+", default=[20, 200])
    databases = ["sqlite", "postgres"]
    parser.add_argument("--databases", nargs="+", choices=databases, default=databases)
    parser.add_argument("--minutes", type=int, default=30)
    parser.add_argument("--keep-last", type=int, help="for memory; unset, the league only grows")
    arguments = parser.parse_args()
    works[arguments.work](arguments)


if __name__ == "__main__":
    main()
