"""Anonymous readers of a large public league's heavy routes, beside workers that hold leases."""

import asyncio
import itertools
import multiprocessing
import random
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import click
import httpx
import numpy as np
import psutil

from benchmarks.leaderboard import copy_or_prepare
from benchmarks.made_up import add_lineage, add_matches
from selfplay_api.config import Config
from selfplay_api.services.leagues import leagues
from selfplay_api.services.rating.fits import Key
from selfplay_api.services.rating.ledger import Ledgers
from selfplay_api.services.rating.refitting import refit_role
from selfplay_api.store.database import Database, sqlite_url
from selfplay_league.client.connection import NO_TLS
from selfplay_league.core.errors import Conflict, Unavailable
from selfplay_league.wire.jobs import EvaluateRequest
from selfplay_league.wire.work import Evaluated, Finish, Heartbeat, Result
from selfplay_workers.api import WorkerApi
from tests.support.commands import Up

SNAPSHOTS = 1000
WORKERS = 4
PART_SECONDS = 20
WARM_UP_SECONDS = 5
ROUTES = {
    "matches.csv": "/v1/leagues/big/matches.csv",
    "heat map at 200": "/leagues/big?heat=200",
    "a snapshot's page": "/leagues/big/snapshots/{snapshot}",
}


def prepare(folder, matches):
    from tests.support.service import Service  # which loads torch

    rng = np.random.default_rng(0)
    with Service(Config(folder)) as service:
        service.league("big", public=True)
    database = Database(sqlite_url(folder))
    with database.write() as session:
        league = leagues.find(session, "big")
        role = leagues.role_name(session, league, None)
        strengths = {id: rng.normal() for id in add_lineage(session, league, SNAPSHOTS)}
        add_matches(session, league, role, strengths, matches, rng)
    refit_role(database, Ledgers(), Key(league.id, role), analysing=True)
    database.close()


def work(client, job, number, ends):
    """Heartbeats' delays in seconds, and the leases lost. Each part ends with made-up scores."""
    rng = random.Random(number)
    results = [Result(scores=[won, -won], metrics=[], steps=7) for won in (1, -1)]
    delays = []
    part_ends = time.monotonic() + PART_SECONDS * (number + 1) / WORKERS
    with WorkerApi(client.url, client.token) as api:
        while time.monotonic() < ends:
            claim = api.claim(job, f"benchmark-{number}")
            try:
                while time.monotonic() < min(part_ends, ends):
                    time.sleep(claim.heartbeat_seconds)
                    delays.append(beat(api, job, claim))
                played = rng.choices(results, k=sum(map(len, claim.order.rounds)))
                outcome = Evaluated(game_version="1", results=played)
                api.finish(job, Finish(attempt=claim.attempt, outcome=outcome))
            except (Conflict, Unavailable):
                return delays, 1
            part_ends += PART_SECONDS
    return delays, 0


def beat(api, job, claim):
    """As a real worker does, it gives up on an answer after a third of the lease, and goes on."""
    started = time.monotonic()
    try:
        api.heartbeat(job, Heartbeat(attempt=claim.attempt), claim.lease_seconds / 3)
    except Unavailable:
        return claim.lease_seconds / 3
    return time.monotonic() - started


def time_leaderboard(url, ends):
    """In milliseconds."""
    found = []
    with httpx.Client(trust_env=False, timeout=120) as http:
        while time.monotonic() < ends:
            started = time.monotonic()
            page = http.get(f"{url}/v1/leagues/big/leaderboard")
            found.append(1000 * (time.monotonic() - started))
            assert len(page.raise_for_status().json()["items"]) == 100
            time.sleep(0.02)
    return found


def crowd(url, readers, snapshots, ends):
    """For each route, the seconds that each whole answer took, and a count of other endings."""
    served = defaultdict(list)
    others = defaultdict(Counter)

    async def read(route, rng):
        """It never pauses, not even when it is told to."""
        async with httpx.AsyncClient(trust_env=False, timeout=60, verify=NO_TLS) as http:
            while True:
                started = time.monotonic()
                path = ROUTES[route].format(snapshot=rng.choice(snapshots))
                try:
                    async with http.stream("GET", url + path) as answer:
                        async for _ in answer.aiter_raw():
                            pass
                except httpx.TransportError as error:
                    others[route][type(error).__name__] += 1
                    continue
                if answer.is_success:
                    served[route].append(time.monotonic() - started)
                else:
                    others[route][answer.status_code] += 1

    async def read_together():
        routes = itertools.islice(itertools.cycle(ROUTES), readers)
        reading = [read(route, random.Random(number)) for number, route in enumerate(routes)]
        try:
            await asyncio.wait_for(asyncio.gather(*reading), ends - time.monotonic())
        except TimeoutError:
            return

    asyncio.run(read_together())
    return served, others


def phase(up, jobs, readers, seconds):
    """Print its figures, and return the leaderboard's p99."""
    snapshots = [row.snapshot for row in up.client.leaderboard("big")]
    api = psutil.Process(up.popen.pid)
    cpu_before = sum(api.cpu_times()[:2])
    ends = time.monotonic() + seconds
    # The readers and the timer have a process each, so that neither holds the other up.
    with (
        ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as processes,
        ThreadPoolExecutor(WORKERS) as threads,
    ):
        timing = processes.submit(time_leaderboard, up.url, ends)
        reading = processes.submit(crowd, up.url, readers, snapshots, ends)
        working = [threads.submit(work, up.client, job, n, ends) for n, job in enumerate(jobs)]
    share = (sum(api.cpu_times()[:2]) - cpu_before) / seconds
    median, p99 = np.percentile(timing.result(), [50, 99])
    delays = [delay for each in working for delay in each.result()[0]]
    lost = sum(each.result()[1] for each in working)
    print(
        f"{readers} readers: the API process used {share:.0%} of a core\n"
        f"  leaderboard: median {median:.0f} ms, p99 {p99:.0f} ms, of {len(timing.result())}\n"
        f"  leases lost: {lost}; the slowest of {len(delays)} heartbeats: {max(delays):.2f} s"
    )
    served, others = reading.result()
    for route in ROUTES if readers else ():
        took = f", median {np.median(served[route]):.1f} s" if served[route] else ""
        print(f"  {route}: {len(served[route])} served{took}; not served: {dict(others[route])}")
    return p99


@click.command()
@click.option("--prepared", type=Path, help="A folder that keeps the league for the next run.")
@click.option("--matches", default=100_000, help="In the league, unless it is prepared.")
@click.option("--readers", default=50)
@click.option("--seconds", default=40, help="Without the readers, and then with them.")
def main(prepared, matches, readers, seconds):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        copy_or_prepare(folder / "data", prepared, lambda data: prepare(data, matches))
        with Up(folder, "--workers", 0) as up:
            endless = EvaluateRequest(matches=10**6)
            jobs = [up.client.start("big", endless).id for _ in range(WORKERS)]
            time_leaderboard(up.url, time.monotonic() + WARM_UP_SECONDS)
            quiet = phase(up, jobs, 0, seconds)
            crowded = phase(up, jobs, readers, seconds)
            print(f"p99 with readers is {crowded / quiet:.1f} times p99 without")


if __name__ == "__main__":
    main()
