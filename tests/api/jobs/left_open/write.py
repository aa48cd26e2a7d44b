"""How the folder beside this file was written. Run it from a copy of release 0.1.0.

`jobs.json` holds each job as 0.1.0 showed it, under a label that says how it was left.
"""

import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from selfplay_api.config import Config
from selfplay_api.services import files
from selfplay_api.store.database import sqlite_path
from selfplay_league.games.game import open_game
from selfplay_league.wire import jobs
from tests.support.networks import new_checkpoint
from tests.support.service import SMALL, Service

FOLDER = Path(__file__).with_name("0.1.0")
TRAINING = {"snapshot_every": 200, "copies": 16}
# Bounds so close together that no test ends before its last pair.
UNDECIDED = {"elo0": 0, "elo1": 1, "max_pairs": 20}
REQUESTS = {
    "train": jobs.TrainRequest(steps=400),
    "evaluate": jobs.EvaluateRequest(matches=120, snapshots=("ada", "random")),
    "gate": jobs.GateRequest(candidate="ada", against="random", **UNDECIDED),
    "exploit": jobs.ExploitRequest(snapshot="ada", steps=200, matches=6),
    "replay": jobs.ReplayRequest(snapshots=("ada", "random")),
}


def leave_jobs(service):
    client = service.client
    labels = {}

    def leave(label, id, parts=0, claimed=False):
        labels[id] = label
        for _ in range(parts):
            service.run(id)
        if claimed:
            service.api.claim(id, "hand")

    def newest(league):
        return client.jobs(league)[-1].id

    def upload(league, player):
        client.submit(league, player, new_checkpoint(open_game(SMALL["game"]), seed=len(labels)))
        return newest(league)

    service.league("gated", training=TRAINING | {"snapshot_rule": "gate"}, gate=UNDECIDED)
    client.start("gated", jobs.TrainRequest(steps=200))
    service.drain()

    service.league(training=TRAINING)
    upload("ttt", "ada")
    for kind, request in REQUESTS.items():
        leave(f"{kind}, succeeded", client.start("ttt", request).id)
    failing = jobs.GateRequest(candidate="ada", against="ada")
    leave("gate, failed", client.start("ttt", failing).id)
    leave("exploit, cancelled", client.cancel(client.start("ttt", REQUESTS["exploit"]).id).id)
    service.drain()

    for kind, request in REQUESTS.items():
        phases = {"queued": (0, False), "claimed": (0, True)}
        if kind != "replay":
            phases |= {"half-way": (1, False), "half-way and claimed": (1, True)}
        for number, (phase, (parts, claimed)) in enumerate(phases.items()):
            own = {"player": f"learner{number}", "start": "ada"} if kind == "train" else {}
            job = client.start("ttt", request.model_copy(update=own))
            leave(f"{kind}, {phase}", job.id, parts, claimed)
    on_record = jobs.ReplayRequest(match=client.matches("ttt")[0].id)
    leave("replay of a match, queued", client.start("ttt", on_record).id)
    behind = jobs.TrainRequest(player="learner1", steps=200)
    leave("train, behind another", client.start("ttt", behind).id)

    # From here on, `ada` means another snapshot than the one that the jobs above began with.
    service.run(upload("ttt", "ada"))
    leave("placement, queued", newest("ttt"))
    service.run(upload("ttt", "bob"))
    leave("placement, claimed", newest("ttt"), claimed=True)
    leave("admit, claimed", upload("ttt", "cy"), claimed=True)
    leave("admit, queued", upload("ttt", "dee"))
    leave("evaluate, behind uploads", client.start("ttt", jobs.EvaluateRequest(matches=4)).id)

    service.run(client.start("gated", jobs.TrainRequest(steps=200)).id)
    leave("learner's gate, half-way and claimed", newest("gated"), parts=1, claimed=True)
    service.run(client.start("gated", jobs.TrainRequest(steps=200)).id)
    leave("learner's gate, behind another", newest("gated"))

    service.create("new", training=TRAINING)
    leave("describe, claimed", newest("new"), claimed=True)
    leave("admit, behind describe", upload("new", "ada"))
    leave("train, behind describe", client.start("new", REQUESTS["train"]).id)
    leave("evaluate, behind describe", client.start("new", jobs.EvaluateRequest(matches=4)).id)
    service.create("newer")
    leave("describe, queued", newest("newer"))
    return labels


def write():
    with tempfile.TemporaryDirectory() as scratch, Service(Config(Path(scratch))) as service:
        labels = leave_jobs(service)
        shown = service.http.get("/v1/jobs", params={"limit": 1000}).json()["items"]
        shutil.rmtree(FOLDER, ignore_errors=True)
        (FOLDER / "files").mkdir(parents=True)
        with service.database.read() as session:
            for digest in files.in_use(session):
                shutil.copyfile(Path(scratch, "files", digest), FOLDER / "files" / digest)
        record = {
            "jobs": {labels.get(job["id"], f"job {job['id']}"): job for job in shown},
            "claimable": service.claimable(),
        }
        (FOLDER / "jobs.json").write_text(json.dumps(record) + "\n")
        with closing(sqlite3.connect(sqlite_path(Path(scratch)))) as database:
            database.execute("VACUUM INTO ?", [str(sqlite_path(FOLDER))])


if __name__ == "__main__":
    write()
