"""The leaderboard's first page, with 1,000 snapshots and a million matches, as results arrive."""

import multiprocessing
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import click
import httpx
import numpy as np

from benchmarks.made_up import add_lineage, add_matches, duels
from selfplay_api.config import Config
from selfplay_api.services.leagues import leagues
from selfplay_api.services.rating.fits import Key
from selfplay_api.services.rating.ledger import Ledgers
from selfplay_api.services.rating.refitting import refit_role
from selfplay_api.store.database import Database, sqlite_path, sqlite_url
from selfplay_league.wire.jobs import EvaluateRequest
from selfplay_league.wire.leagues import LeagueRequest
from selfplay_league.wire.work import Evaluated, Finish, Result
from selfplay_workers.api import WorkerApi
from tests.support.commands import Up

SNAPSHOTS, SENDERS = 1000, 4
STRENGTHS = np.random.default_rng(0).normal(size=SNAPSHOTS)


def csv_file(pairs):
    return "\n".join(["winner,loser", *(f"p{a},p{b}" for a, b in pairs)]).encode()


def prepare(folder, matches):
    """The league `played` has a game, and `imported` has none."""
    from tests.support.service import Service  # which loads torch

    rng = np.random.default_rng(0)
    with Service(Config(folder)) as service:
        service.league("played", public=True)
        service.client.create_league(LeagueRequest(name="imported", public=True))
        service.client.import_results("imported", csv_file(np.arange(SNAPSHOTS).reshape(-1, 2)))
        by_name = {each.name: each.id for each in service.client.snapshots("imported")}
    database = Database(sqlite_url(folder))
    for name in ("played", "imported"):
        with database.write() as session:
            league = leagues.find(session, name)
            role = leagues.role_name(session, league, None)
            if league.game:
                ids = add_lineage(session, league, SNAPSHOTS)
            else:
                ids = [by_name[f"p{n}"] for n in range(SNAPSHOTS)]
            add_matches(session, league, role, dict(zip(ids, STRENGTHS, strict=True)), matches, rng)
        refit_role(database, Ledgers(), Key(league.id, role), analysing=True)
    database.close()


def work(client, rng, ends):
    """Claim an evaluate job's parts, and report made-up scores at once."""
    job, matches = client.start("played", EvaluateRequest(matches=10**6)).id, 0
    results = [Result(scores=[won, -won], metrics=[], steps=7) for won in (1, -1)]
    with WorkerApi(client.url, client.token) as api:
        while time.monotonic() < ends:
            claim = api.claim(job, "benchmark")
            played = rng.integers(2, size=sum(map(len, claim.order.rounds)))
            outcome = Evaluated(game_version="1", results=[results[each] for each in played])
            api.finish(job, Finish(attempt=claim.attempt, outcome=outcome))
            matches += len(played)
    return matches


def import_files(client, rng, ends):
    matches = 0
    while time.monotonic() < ends:
        matches += client.import_results("imported", csv_file(duels(STRENGTHS, 100, rng))).matches
    return matches


def latencies(url, stop):
    """In a process of its own, so that the senders do not hold it up. In milliseconds."""
    found = []
    with httpx.Client(trust_env=False, timeout=60) as http:
        while not stop.exists():
            started = time.monotonic()
            page = http.get(url)
            found.append(1000 * (time.monotonic() - started))
            assert len(page.json()["items"]) == 100
            time.sleep(0.02)
    return found


def measure(up, seconds, stop):
    rng = np.random.default_rng(1)

    def from_each(send):
        ends = time.monotonic() + seconds
        with ThreadPoolExecutor(SENDERS) as senders:
            return sum(senders.map(lambda own: send(up.client, own, ends), rng.spawn(SENDERS)))

    large = csv_file(duels(STRENGTHS, 100_000, rng))
    phases = {
        "quiet": ("played", lambda: time.sleep(seconds / 2) or 0),
        f"{SENDERS} workers": ("played", lambda: from_each(work)),
        f"{SENDERS} clients' files of 100": ("imported", lambda: from_each(import_files)),
        "one large file": ("imported", lambda: up.client.import_results("imported", large).matches),
    }
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as reader:
        for name, (league, send) in phases.items():
            reading = reader.submit(latencies, f"{up.url}/v1/leagues/{league}/leaderboard", stop)
            started = time.monotonic()
            try:
                matches, taken = send(), time.monotonic() - started
            finally:
                stop.touch()
            median, p99, most = np.percentile(found := reading.result(), [50, 99, 100])
            stop.unlink()
            print(
                f"{name}: median {median:.1f} ms, p99 {p99:.1f} ms, at most {most:.0f} ms, "
                f"of {len(found)} pages; {matches:,} matches arrived in {taken:.0f} s",
                flush=True,
            )


def copy_or_prepare(data, prepared, make):
    """`prepared` is a folder that keeps the data from one run to the next, or None."""
    if prepared and sqlite_path(prepared).exists():
        shutil.copytree(prepared, data)
        return
    make(data)
    if prepared:
        shutil.copytree(data, prepared, dirs_exist_ok=True)


@click.command()
@click.option("--prepared", type=Path, help="A folder that keeps the leagues for the next run.")
@click.option("--matches", default=1_000_000, help="In each league, unless they are prepared.")
@click.option("--seconds", default=30, help="For each kind of sender.")
def main(prepared, matches, seconds):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        copy_or_prepare(folder / "data", prepared, lambda data: prepare(data, matches))
        with Up(folder, "--workers", 0) as up:
            measure(up, seconds, folder / "stop")


if __name__ == "__main__":
    main()
