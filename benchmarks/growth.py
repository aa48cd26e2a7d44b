"""What a large import, and the deletion of its league, cost in memory and in heartbeats' waits.

Takes `--matches`, `--layout` and `--postgres`. Each size gets a server of its own.
"""

import argparse
import json
import random
import tempfile
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from benchmarks.upload import peak_megabytes
from selfplay_api.services.leagues import deletion
from selfplay_api.store.database import Database, sqlite_url
from selfplay_league.wire.leagues import LeagueRequest
from selfplay_league.wire.work import Heartbeat
from selfplay_workers.api import WorkerApi
from tests.support.commands import Up
from tests.support.fleet import Fleet
from tests.support.waiting import until

PLAYERS = 200
HEADERS = {"sides": "player_a,player_b,winner\n", "long": "match,player,score\n", "json": ""}


def results_file(layout, matches):
    rng = random.Random(0)
    names = [f"player{number}" for number in range(PLAYERS)]
    lines = [HEADERS[layout]]
    for number in range(1, matches + 1):
        first, second = rng.sample(names, 2)
        won = rng.randrange(2)
        if layout == "sides":
            lines.append(f"{first},{second},{first if won else second}\n")
        elif layout == "long":
            lines.append(f"{number},{first},{won}\n{number},{second},{1 - won}\n")
        else:
            lines.append(json.dumps({first: won, second: 1 - won}) + "\n")
    return "".join(lines).encode()


@contextmanager
def heartbeats(api, job, attempt):
    """The seconds that each took. One that is refused or times out ends the benchmark."""
    waits = []
    done = threading.Event()

    def beat():
        while not done.wait(0.05):
            began = time.perf_counter()
            api.heartbeat(job, Heartbeat(attempt=attempt), timeout=120)
            waits.append(time.perf_counter() - began)

    thread = threading.Thread(target=beat)
    thread.start()
    try:
        yield waits
        assert thread.is_alive(), "a heartbeat was lost"
    finally:
        done.set()
        thread.join()


def start_server(stack, folder, postgres):
    """Its client, its process and its database's URL."""
    if postgres:
        fleet = stack.enter_context(Fleet(folder, workers=0, processes=1, lease=30))
        return fleet.client, fleet.api, fleet.environment["SELFPLAY_DATABASE_URL"]
    up = stack.enter_context(Up(folder, "--workers", 0))
    return up.client, up, sqlite_url(folder / "data")


def measure(layout, matches, postgres):
    file = results_file(layout, matches)
    print(f"{matches:,} matches, {layout}, {len(file) / 1e6:.1f} MB")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        client, server, database_url = start_server(stack, folder, postgres)
        database = stack.enter_context(closing(Database(database_url)))
        api = stack.enter_context(WorkerApi(client.url, client.token))
        client.create_league(LeagueRequest(name="busy", game="openspiel:tic_tac_toe"))
        [job] = client.jobs("busy")
        attempt = api.claim(job.id, "benchmark").attempt
        client.create_league(LeagueRequest(name="large"))

        # A preview starts the process that imports, and so shows what that takes at rest.
        client.preview_import("large", results_file(layout, 2000))
        # multiprocessing's resource tracker starts in the same instant.
        pooled = [each for each in server.family() if "spawn_main" in " ".join(each.cmdline())]
        importer = max(pooled, key=lambda process: process.create_time()).pid
        at_rest = peak_megabytes(importer)
        with heartbeats(api, job.id, attempt) as waits:
            began = time.perf_counter()
            assert client.import_results("large", file).matches == matches
            seconds = time.perf_counter() - began
        print(
            f"  import: {seconds:.0f} s; longest of {len(waits):,} heartbeats {max(waits):.2f} s; "
            f"importer {at_rest:.0f} MB at rest and {peak_megabytes(importer):.0f} MB at its peak; "
            f"API {peak_megabytes(server.popen.pid):.0f} MB"
        )
        print(f"  estimated on disk: {client.disk_use()[0].bytes / 1e6:.0f} MB")
        if not postgres:
            print(f"  SQLite's file: {Path(database_url.database).stat().st_size / 1e6:.0f} MB")

        def is_purged():
            with database.read() as session:
                return not deletion.unpurged(session)

        with heartbeats(api, job.id, attempt) as waits:
            began = time.perf_counter()
            client.delete_league("large")
            answered = time.perf_counter() - began
            until(is_purged, "the purge", 900)
            seconds = time.perf_counter() - began
        print(
            f"  deletion: answered in {answered:.1f} s, purged in {seconds:.0f} s; "
            f"longest of {len(waits):,} heartbeats {max(waits):.2f} s"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--matches", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--layout", choices=HEADERS, default="sides")
    parser.add_argument("--postgres", action="store_true")
    arguments = parser.parse_args()
    for size in arguments.matches:
        measure(arguments.layout, size, arguments.postgres)
