"""A small data folder with every kind of data in it, and what the API says of that."""

import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from selfplay_api.config import Config
from selfplay_api.services.operations import files
from selfplay_api.store.database import sqlite_path
from selfplay_league.checkpoints.folder import DigestFolder
from selfplay_league.core.device import CPU
from selfplay_league.core.plugins import Plugin
from selfplay_league.games.game import open_game
from selfplay_league.wire import jobs
from selfplay_league.wire.exhibitions import ExhibitionRequest
from selfplay_league.wire.leagues import LeagueRequest
from selfplay_league.wire.training import RunRequest
from selfplay_league.wire.work import Heartbeat
from selfplay_workers.presence import describe_worker
from tests.api.competition.cup import Cup
from tests.league.networks.test_masks import no_centre
from tests.support import population
from tests.support.networks import new_checkpoint
from tests.support.nmmo import EXAMPLE, TINY
from tests.support.service import SMALL, Service

FOLDERS = Path(__file__).with_name("data")
RESULTS = [{"ada": 1, "bob": 0}, {"bob": 1, "Zoë": 0}, {"Zoë": 1, "ada": 1}]
LISTS = ("snapshots", "jobs", "matches", "metrics", "leaderboard", "analysis", "curricula")

PLUGIN = Plugin()
PLUGIN.mask(no_centre)

FEW_MATCHES = {"play": {"bots": ["mcts-2"]}, "rating": {"placement_matches": 2}}
METHODS = {
    "zero": {
        "training": {"algorithm": "alphazero", "plays": "search-2"},
        "alphazero": {"simulations": 2, "batch": 32, "minibatch": 32},
    },
    "magnet": {"training": {"algorithm": "mmd"}},
    "masked": {"network": {"masks": ["no_centre"]}},
}


def fill(service):
    """Something in every table, and train jobs that are cut off."""
    service.plugin = PLUGIN
    report = describe_worker([CPU]).model_copy(update={"replica_devices": ["cpu", "cpu"]})
    service.api.report("hand", report)
    _add_jobs_of_every_kind(service)
    _add_imported_results(service)
    _add_neural_mmo(service)
    _add_methods(service)
    _add_population(service)
    _add_competition(service)
    _cut_off_training(service)


def _add_jobs_of_every_kind(service):
    client = service.client
    opponents = {"sampler": "nash", "mirror": 0.5, "payoff_matches": 2}
    service.league(opponents=opponents, training={"snapshot_every": 200, "copies": 16})
    client.submit("ttt", "ada", new_checkpoint(open_game(SMALL["game"])))
    client.submit("ttt", "bob", b"no checkpoint")
    client.start("ttt", jobs.TrainRequest(steps=400, seed=0))
    service.drain()
    client.start("ttt", jobs.GateRequest(candidate="main", against="ada", max_pairs=2))
    client.start("ttt", jobs.ExploitRequest(snapshot="ada", steps=200, matches=4))
    client.start("ttt", jobs.ReplayRequest(snapshots=("main", "ada")))
    client.start_exhibition("ttt", ExhibitionRequest(against=("main",)))
    service.token("submit", league="ttt", player="ada")
    service.drain()


def _add_imported_results(service):
    service.client.create_league(LeagueRequest(name="club", public=True))
    service.client.import_results("club", json.dumps(RESULTS).encode())


def _add_neural_mmo(service):
    """It has no learner, whose network would be larger than all the rest."""
    rating = {"placement_matches": 2, "measure": "tasks"}
    service.league("mmo", game="nmmo:small", options=TINY, network={}, rating=rating)
    service.command("curriculum", "add", "mmo", EXAMPLE)
    service.client.start("mmo", jobs.EvaluateRequest(matches=2))
    service.drain()


def _add_methods(service):
    """The algorithms beside PPO, masks, and each way to play."""
    service.league("methods", plugin="mine", learners=METHODS, **FEW_MATCHES)
    service.client.run("methods", RunRequest(steps=200, seed=0))
    service.drain()
    service.client.enter_variant(service.named("magnet@1", "methods").id, "greedy")
    service.drain()


def _add_population(service):
    population.start(service, name="tuned", play={"bots": []})
    population.drain(service)


def _add_competition(service):
    cup = Cup(service, ("ada", "bob"), FEW_MATCHES, matches=8, baselines=["random"])
    key = service.http_as(service.token("join", league="cup", max_entrants=2))
    key.post("/v1/leagues/cup/players/cy/join").raise_for_status()
    service.token("gate", league="cup", player="trunk")
    cup.finish()


def _cut_off_training(service):
    """One job is in its second part, and the other in a part with two replicas."""
    client = service.client
    service.league("replicas", training={"copies": 16, "replicas": 2}, **FEW_MATCHES)
    grouped = client.start("replicas", jobs.TrainRequest(steps=200, seed=0)).id
    service.api.claim(grouped, "hand", "cpu", 29_500)

    unfinished = client.start("ttt", jobs.TrainRequest(steps=400, seed=1)).id
    service.run(unfinished)
    service.api.claim(unfinished, "hand")
    service.api.heartbeat(unfinished, Heartbeat(attempt=2, log="so far"), timeout=30)


def _paths(service):
    """Where the API tells of what has been stored."""
    leagues = [f"/v1/leagues/{each.name}" for each in service.client.leagues()]
    return [
        "/v1/leagues",
        "/v1/tokens",
        "/v1/leagues/mmo/task-results",
        "/v1/leagues/tuned/population",
        "/v1/leagues/tuned/population/history",
        "/v1/leagues/cup/final",
        "/v1/leagues/cup/final/export",
        f"/v1/snapshots/{service.named('zero@1', 'methods').id}/provenance",
        *(f"{league}/{what}" for league in leagues for what in LISTS),
    ]


def answers(service, paths):
    every = {"limit": 1000, "fresh": True}
    return {path: service.http.get(path, params=every).raise_for_status().json() for path in paths}


def write(folder):
    with tempfile.TemporaryDirectory() as scratch, Service(Config(Path(scratch))) as service:
        fill(service)
        said = answers(service, _paths(service))
        kept = DigestFolder(folder / "files")
        kept.drafts.rmdir()
        (folder / "answers.json").write_text(json.dumps(said, separators=(",", ":")) + "\n")
        with service.database.read() as session:
            for digest in files.in_use(session):
                shutil.copyfile(service.storage.blobs.spool.path(digest), kept.path(digest))
        with closing(sqlite3.connect(sqlite_path(Path(scratch)))) as database:
            database.execute("VACUUM INTO ?", [str(sqlite_path(folder))])
