"""`python -m tests.released.data_folder` writes this version's data folder anew.

A released version's folder is never written again: every later version must open it as it is.
"""

import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from selfplay_api.config import Config
from selfplay_api.services.operations import files
from selfplay_api.store.database import sqlite_path
from selfplay_league.checkpoints.folder import DigestFolder
from selfplay_league.core.device import CPU
from selfplay_league.games.game import open_game
from selfplay_league.wire import jobs
from selfplay_league.wire.leagues import LeagueRequest
from selfplay_league.wire.work import Heartbeat
from selfplay_workers.presence import describe_worker
from tests.support.networks import new_checkpoint
from tests.support.nmmo import EXAMPLE, TINY
from tests.support.service import SMALL, Service

FOLDERS = Path(__file__).with_name("data")
RESULTS = [{"ada": 1, "bob": 0}, {"bob": 1, "Zoë": 0}, {"Zoë": 1, "ada": 1}]
LISTS = ("snapshots", "jobs", "matches", "metrics", "leaderboard", "analysis", "curricula")


def fill(service):
    """Something in every table, and a train job that is cut off in its second part."""
    client = service.client
    service.api.report("hand", describe_worker([CPU]))
    opponents = {"sampler": "nash", "mirror": 0.5, "payoff_matches": 2}
    service.league(opponents=opponents, training={"snapshot_every": 200, "copies": 16})
    client.submit("ttt", "ada", new_checkpoint(open_game(SMALL["game"])))
    client.submit("ttt", "bob", b"no checkpoint")
    client.start("ttt", jobs.TrainRequest(steps=400, seed=0))
    service.drain()
    client.start("ttt", jobs.GateRequest(candidate="main", against="ada", max_pairs=2))
    client.start("ttt", jobs.ExploitRequest(snapshot="ada", steps=200, matches=4))
    client.start("ttt", jobs.ReplayRequest(snapshots=("main", "ada")))
    service.token("submit", league="ttt", player="ada")

    client.create_league(LeagueRequest(name="club", public=True))
    client.import_results("club", json.dumps(RESULTS).encode())

    rating = {"placement_matches": 2}
    service.league("mmo", game="nmmo:small", options=TINY, network={}, rating=rating)
    service.command("curriculum", "add", "mmo", EXAMPLE)
    client.start("mmo", jobs.EvaluateRequest(matches=2))
    service.drain()

    unfinished = client.start("ttt", jobs.TrainRequest(steps=400, seed=1)).id
    service.run(unfinished)
    service.api.claim(unfinished, "hand")
    service.api.heartbeat(unfinished, Heartbeat(attempt=2, log="so far"), timeout=30)


def answers(service):
    """All that the API says of what has been stored, by path."""
    leagues = [f"/v1/leagues/{each.name}" for each in service.client.leagues()]
    paths = ["/v1/leagues", "/v1/tokens", "/v1/leagues/mmo/task-results"]
    paths += [f"{league}/{what}" for league in leagues for what in LISTS]
    every = {"limit": 1000, "fresh": True}
    return {path: service.http.get(path, params=every).raise_for_status().json() for path in paths}


def write(folder):
    with tempfile.TemporaryDirectory() as scratch, Service(Config(Path(scratch))) as service:
        fill(service)
        shutil.rmtree(folder, ignore_errors=True)
        kept = DigestFolder(folder / "files")
        kept.drafts.rmdir()
        (folder / "answers.json").write_text(json.dumps(answers(service)) + "\n")
        with service.database.read() as session:
            for digest in files.in_use(session):
                shutil.copyfile(service.storage.blobs.spool.path(digest), kept.path(digest))
        with closing(sqlite3.connect(sqlite_path(Path(scratch)))) as database:
            database.execute("VACUUM INTO ?", [str(sqlite_path(folder))])


if __name__ == "__main__":
    write(FOLDERS / version("selfplay-league"))
