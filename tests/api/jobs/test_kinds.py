"""A kind of job owns its state, and a new one is one file beside its records on the wire."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import selfplay_api
import selfplay_league
from selfplay_api.services.jobs import jobs, registry
from selfplay_league.wire.jobs import ExploitRequest, GateRequest
from tests.api.quick import QUICK
from tests.support.networks import new_checkpoint
from tests.support.servers import ROOT

RECORDS = """
class StreakRequest(Form):
    kind: Literal["streak"] = "streak"
    snapshot: SnapshotName
    rounds: Count
    seed: Natural | None = None


class StreakResult(Record):
    kind: Literal["streak"] = "streak"
    scores: list[float]


"""

KIND = '''
"""A snapshot plays the random bot, one round in each part."""

from selfplay_api.services.jobs import queueing, rounds
from selfplay_api.services.jobs.kind import Kind
from selfplay_api.services.leagues import leagues, snapshots
from selfplay_league.core.progress import Budget
from selfplay_league.wire.jobs import StreakResult


class StreakJob(Kind):
    name = "streak"

    snapshot: int
    length: int
    scores: list[float] = []

    @classmethod
    def start(cls, session, league, request):
        role = leagues.role_name(session, league, None)
        snapshot = snapshots.named(session, league, role, request.snapshot)
        state = cls(snapshot=snapshot.id, length=request.rounds)
        return queueing.enqueue(session, league, state, role=role, request=request)

    def work(self):
        return "evaluate"

    def subject(self):
        return self.snapshot

    def order(self, session, job):
        pair = (self.snapshot, snapshots.random_bots(session, job.league)[job.role])
        role = leagues.spec(job.league).role(job.role)
        budget = Budget(matches=2 * self.length)
        return rounds.order(session, job, budget, role, [pair], "pvp", rounds.part_rng(job))

    def apply(self, session, job, order, outcome):
        seat = order.rounds[0][0].lineup.index(self.snapshot)
        self.scores.append(outcome.results[0].scores[seat])
        job.result = StreakResult(scores=self.scores)
        return rounds.progress(order, outcome)
'''

USER = """
from pathlib import Path

from selfplay_api.config import Config
from selfplay_league.wire.jobs import StreakRequest
from tests.support.service import Service

with Service(Config(Path("data"))) as service:
    service.league()
    job = service.client.start("ttt", StreakRequest(snapshot="mcts-100", rounds=3))
    service.drain()
    Path("job.json").write_text(service.client.job(job.id).model_dump_json())
    Path("job.html").write_text(service.http.get(f"/jobs/{job.id}").raise_for_status().text)
"""


def test_a_new_kind_is_one_file_beside_its_request_and_result(tmp_path):
    for package in (selfplay_api, selfplay_league):
        shutil.copytree(Path(package.__file__).parent, tmp_path / package.__name__)
    (tmp_path / "selfplay_api/services/jobs/kinds/streak.py").write_text(KIND)
    wire = tmp_path / "selfplay_league/wire/jobs.py"
    text = wire.read_text().replace("JobKind = Literal[", 'JobKind = Literal["streak", ')
    text = text.replace("AnyRequest = ", RECORDS + "AnyRequest = StreakRequest | ")
    wire.write_text(text.replace("AnyResult = ", "AnyResult = StreakResult | "))

    # The copies come first, as they lie in the working directory.
    paths = os.pathsep.join([str(ROOT), os.environ.get("PYTHONPATH", "")])
    environment = os.environ | {"PYTHONPATH": paths}
    subprocess.run([sys.executable, "-c", USER], cwd=tmp_path, env=environment, check=True)

    job = json.loads((tmp_path / "job.json").read_text())
    assert (job["kind"], job["state"], job["attempt"]) == ("streak", "succeeded", 3)
    assert len(job["result"]["scores"]) == 3
    page = (tmp_path / "job.html").read_text()
    assert "Streak job" in page
    assert "mcts-100" in page


def test_a_request_stays_as_it_was_sent_while_the_state_pins_its_snapshots(
    service, client, tic_tac_toe
):
    service.league(**QUICK)
    client.submit("ttt", "ada", new_checkpoint(tic_tac_toe))
    sent = [
        GateRequest(candidate="ada", against="random", max_pairs=2),
        ExploitRequest(snapshot="ada", steps=20, matches=4),
    ]
    ids = [client.start("ttt", request).id for request in sent]
    service.drain()
    with service.database.read() as session:
        gate, exploit = (jobs.find(session, id) for id in ids)
        assert [gate.request, exploit.request] == sent
        assert registry.kind_of(gate).candidate == registry.kind_of(exploit).target == "ada@1"
