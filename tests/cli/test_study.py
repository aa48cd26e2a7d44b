import csv
import json
from pathlib import Path
from statistics import fmean
from xml.etree import ElementTree

import pytest

from selfplay_api.config import Config
from selfplay_league.errors import BadInput
from selfplay_league.studies import read_study_file, run_study, write_figure
from tests.support.service import Service

BASE = """\
seeds = 2
steps = 200
points = 2
matches = 12

[league]
game = "openspiel:tic_tac_toe"
network = { hidden = [8], channels = [4] }
training = { snapshot_every = 100, copies = 4 }
rating = { placement_matches = 2 }
play = { bots = [] }

[variants.base]
"""

OTHERS = """
[variants."007"]
learners = { one = {}, two = {} }
network = { kind = "mlp" }

[variants._search]
preset = "alphazero"
alphazero = { simulations = 2, considered = 2 }
training = { steps = 40, snapshot_every = 40, plays = "search-2" }
"""

FILE = Path("mine.toml")


@pytest.fixture
def service(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Service(Config(tmp_path / "data")) as service:
        yield service


def rows(name):
    with Path("mine-results", name).open(newline="") as file:
        return list(csv.DictReader(file))


def train_jobs(service):
    return [job.id for job in service.client.jobs() if job.kind == "train"]


def finish(service, text):
    FILE.write_text(text)
    return run_study(service.client, read_study_file(FILE), lambda *_: service.drain())


class Killed(Exception):
    pass


def kill_in(stage, service, text):
    """After one part of that stage's first job."""

    def follow(client, jobs, doing):
        if jobs and doing == stage:
            service.run(min(job.id for job in jobs))
            raise Killed
        service.drain()

    FILE.write_text(text)
    with pytest.raises(Killed):
        run_study(service.client, read_study_file(FILE), follow)


def check_ratings_are_the_pools(service):
    client = service.client
    board = {row.snapshot: row for row in client.leaderboard("mine.pool")}
    assert len(board) == 1 + 2 * (2 + 2 + 1)
    assert 12 <= fmean(row.matches for row in board.values()) < 13
    assert {row.plays for row in board.values() if "search" in row.player} == {"search-2"}

    zero = board[service.named("random", "mine.pool").id]
    elo = {each.digest: board[each.id].elo for each in client.snapshots("mine.pool")}
    for row in rows("snapshots.csv"):
        digest = service.named(row["snapshot"], row["league"]).digest
        assert float(row["strength"]) == pytest.approx(elo[digest] - zero.elo)
    [bot] = rows("bots.csv")
    assert float(bot["low"]) < float(bot["strength"]) == 0 < float(bot["high"])


def check_curves(service):
    last = [row for row in rows("snapshots.csv") if row["point"] == "2"]
    early, late = (row for row in rows("curves.csv") if row["variant"] == "base")
    strengths = [float(row["strength"]) for row in last if row["variant"] == "base"]
    assert float(late["strength"]) == pytest.approx(fmean(strengths))
    assert float(late["high"]) - fmean(strengths) == pytest.approx(
        12.7062 * (max(strengths) - min(strengths)) / 2, rel=1e-4
    )
    assert 100 <= int(early["steps"]) < 200 <= int(late["steps"])
    assert 0 < float(early["seconds"]) < float(late["seconds"])

    two_learners = [row for row in last if row["variant"] == "'007"]
    assert len(two_learners) == 2
    for row in two_learners:
        board = service.client.leaderboard(row["league"])
        assert row["snapshot"] == next(each.name for each in board if (each.steps or 0) >= 200)
        assert int(row["steps"]) >= 2 * 200


def test_a_study_resumes_rates_on_one_scale_and_follows_its_file(service):
    client = service.client
    for stage in ("training", "entering snapshots", "rating"):
        kill_in(stage, service, BASE + OTHERS)

    with service.working():
        said = service.command("study", FILE)
        trained = train_jobs(service)
        assert len(trained) == 2 * (1 + 2 + 1)
        assert "_search will have 1 of 2 points" in said
        check_ratings_are_the_pools(service)
        check_curves(service)
        assert len(rows("comparisons.csv")) == 3
        words = set(ElementTree.parse("mine-results/strength.svg").getroot().itertext())
        assert {"base", "007", "_search", "Elo above random", "Compute (seconds)"} <= words
        assert b"/FontFile2" in Path("mine-results/strength.pdf").read_bytes()

        jobs = client.jobs()
        assert service.command("study", FILE).endswith(said[said.index("Elo above") :])
        assert client.jobs() == jobs

        more_seeds = BASE.replace("seeds = 2", "seeds = 3")
        FILE.write_text(more_seeds.replace("steps = 200", "steps = 300"))
        assert "begun with training.steps = 200" in service.command("study", FILE, status=1)
        FILE.write_text(more_seeds.replace("tic_tac_toe", "connect_four"))
        assert "`game` cannot change" in service.command("study", FILE, status=1)
        assert len(client.leagues()) == 7

        FILE.write_text('measure = "score"\nanchor = "mean"\n' + more_seeds)
        said = service.command("study", FILE, "--json")
        [role] = json.JSONDecoder().raw_decode(said, said.index("{"))[0]["roles"]
        assert len(train_jobs(service)) == len(trained) + 1
        board = client.leaderboard("mine.pool")
        assert {row.player for row in board} == {"random", "base.1", "base.2", "base.3"}
        margins = {row.margin for row in board if row.player != "random"}
        assert {each["strength"] for each in role["snapshots"]} == margins


def test_a_mistake_stops_the_study_before_it_trains_and_can_be_put_right(service):
    poker = BASE.replace("tic_tac_toe", "kuhn_poker")
    with pytest.raises(BadInput, match=r"mine.deep.1 was rejected: .* perfect information"):
        finish(service, poker + '[variants.deep]\ntraining.plays = "search-2"')
    with pytest.raises(BadInput, match="anchor of a study 'mcts-100'"):
        finish(service, 'anchor = "mcts-100"\n' + poker)
    assert train_jobs(service) == []

    kill_in("training", service, BASE)
    assert service.client.league("mine.pool").game == "openspiel:tic_tac_toe"
    service.client.cancel(min(train_jobs(service)))
    notes = finish(service, BASE).notes
    assert [note.split()[2] for note in notes if "several jobs" in note] == ["base.1"]


def test_each_role_has_a_scale_of_its_own_and_a_dropped_variant_waits(service):
    roles = 'roles = { x = ["player_0"], o = ["player_1"] }'
    text = BASE.replace("bots = []", f"bots = [], {roles}").replace("steps = 200", "steps = 20")
    with pytest.raises(BadInput, match="half has no learner in the role o"):
        finish(service, text + '[variants.half]\nlearners.main.role = "x"')

    kill_in("training", service, text + "[variants.twin]")
    result = finish(service, text)
    assert [(role.role, len(role.curves)) for role in result.roles] == [("x", 1), ("o", 1)]
    assert service.client.metrics("mine.twin.2") == []
    write_figure(result, Path("roles.svg"))
    assert "o: Elo above random" in Path("roles.svg").read_text()

    begun = train_jobs(service)
    result = finish(service, text + "[variants.twin]")
    assert [len(role.comparisons) for role in result.roles] == [1, 1]
    assert train_jobs(service) == begun
