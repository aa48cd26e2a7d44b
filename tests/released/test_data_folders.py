"""The data folder of each release opens whole, and its work goes on."""

import json
import shutil
import tempfile
from functools import cache
from pathlib import Path

import pytest
from sqlalchemy import select

from selfplay_api.config import Config
from selfplay_api.services.competition import printouts
from selfplay_api.services.jobs import attempts
from selfplay_api.services.operations import backup, files
from selfplay_api.store.database import sqlite_path, sqlite_url
from selfplay_api.store.storage import Storage
from selfplay_api.store.tables import Base, PlayerRow
from selfplay_league.nmmo.curricula.curriculum import NmmoCurriculum
from selfplay_league.results.final_exports import differences, read_export, recount
from selfplay_league.training.learner import Learner
from selfplay_league.wire.jobs import ReplayRequest, TrainRequest
from selfplay_league.wire.training import RunRequest
from tests.released.data_folder import FOLDERS, METHODS, PLUGIN, answers
from tests.support.ledger import assert_ratings_follow_from_matches
from tests.support.service import Service, migrate

# These fields of a job go by the clock, or by who holds its lease now.
PASSING = {"waiting_for", "replicas"}


FIRST, *LATER = sorted(folder.name for folder in FOLDERS.iterdir())

of_the_first = pytest.mark.parametrize("release", [FIRST], indirect=True)
of_later_ones = pytest.mark.parametrize("release", LATER, indirect=True)


@pytest.fixture(params=[FIRST, *LATER])
def release(request):
    return request.param


@pytest.fixture
def folder(release, tmp_path):
    return shutil.copytree(FOLDERS / release, tmp_path / "released")


@cache
def upgraded_database(release):
    """Upgrading takes longer than most of these tests, so they get copies."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(shutil.copy(sqlite_path(FOLDERS / release), scratch))
        migrate(sqlite_url(copy.parent))
        return copy.read_bytes()


@pytest.fixture
def service(release, folder):
    sqlite_path(folder).write_bytes(upgraded_database(release))
    with Service(Config(folder)) as service:
        yield service


def without_additions(now, then):
    if isinstance(now, dict) and isinstance(then, dict):
        kept = {key: without_additions(now[key], then[key]) for key in then.keys() & now.keys()}
        if "waiting_for" in then:
            kept |= {key: then[key] for key in then.keys() & PASSING}
        return kept
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(without_additions, now, then))
    return now


def assert_answers_as_it_did(service, folder):
    then = json.loads((folder / "answers.json").read_text())
    assert without_additions(answers(service, then), then) == then


def test_every_row_and_file_is_read_and_the_api_answers_as_it_did(service, folder):
    with service.database.read() as session:
        # Reading a row validates each record that it holds.
        empty = {
            t.name for t in Base.metadata.sorted_tables if not session.execute(select(t)).all()
        }
        assert files.in_use(session) == {each.name for each in folder.glob("files/" + "?" * 64)}
    assert not empty & {"jobs", "matches", "curricula", "workers"}
    assert_answers_as_it_did(service, folder)


def test_it_restores_into_postgres(folder, postgres, tmp_path):
    config = Config(tmp_path / "fleet", postgres.new_database())
    with Storage.open(config) as target:
        backup.restore_folder(folder, target)
    with Service(config) as service:
        assert_answers_as_it_did(service, folder)


def test_its_learner_trains_on_from_its_save_and_its_snapshots_play_as_they_did(service):
    def updates():
        with service.database.read() as session:
            digest = session.scalar(select(PlayerRow.learner).filter_by(name="main"))
        learner = Learner.from_bytes(service.storage.blobs.spool.read(digest))
        return int(learner.algorithm_state.tensors["optimiser/actor.weight/step"])

    client, before = service.client, updates()
    [unfinished] = [job for job in client.jobs("ttt", "running") if job.kind == "train"]
    old = {service.named(name).id for name in ("ada@1", "main@1")}
    matches = [next(m for m in client.matches("ttt") if id in m.lineup) for id in old]
    with service.database.write() as session:
        attempts.release_all(session)
    replays = [client.start("ttt", ReplayRequest(match=match.id)).id for match in matches]
    service.drain()

    assert client.job(unfinished.id).state == "succeeded"
    assert client.snapshot(client.job(unfinished.id).snapshot).steps >= 800
    assert updates() > before > 0
    assert [client.job(id).result.confirmed for id in replays] == [True, True]
    assert_ratings_follow_from_matches(client, "ttt")


@of_the_first
def test_its_snapshots_sample_and_can_be_entered_again_under_a_search(service):
    assert {each.plays for each in service.client.snapshots("ttt")} == {None}
    variant = service.client.enter_variant(service.named("main@1").id, "search-4")
    service.run(service.client.jobs("ttt")[-1].id)
    assert service.client.snapshot(variant.id).state == "active"


@of_the_first
def test_its_league_has_no_final_until_it_is_given_a_deadline(service):
    client = service.client
    assert service.http.get("/v1/leagues/ttt/final").status_code == 404
    rules = {"deadline": "2020-01-01T00:00:00Z", "matches": 4, "baselines": ["main@1"]}
    client.retune("ttt", {"competition": rules})
    service.app.state.steward.attend()
    while service.claimable():
        service.drain()
        service.app.state.steward.attend()
    final = client.final("ttt")
    assert final.state == "done"
    assert [(row.name, row.matches) for row in final.items] == [("ada@1", 4)]
    assert [row.name for row in final.baselines] == ["main@1"]


def test_a_new_learner_trains_on_its_curriculum(service):
    service.run(service.client.start("mmo", TrainRequest(matches=1)).id)
    [trained] = service.client.task_results("mmo", "training")
    stored = NmmoCurriculum.from_bytes(service.http.get("/v1/leagues/mmo/curricula/1").content)
    assert trained.curriculum == 1
    assert set() < trained.tasks.keys() <= {task.name for task in stored.syllabus.tasks}


@of_the_first
def test_its_league_keeps_its_rules_and_takes_join_keys_candidates_and_printouts(service):
    client = service.client
    settings = client.league("ttt").settings
    assert not settings.shares_time
    assert not settings.submissions.strict_trial
    stored = client.snapshots("ttt")
    assert {(each.is_candidate, each.seconds_per_match) for each in stored} == {(False, None)}

    key = service.http_as(service.token("join", league="ttt", max_entrants=1))
    assert key.post("/v1/leagues/ttt/players/ada/join").status_code == 409
    assert key.post("/v1/leagues/ttt/players/newcomer/join").status_code == 201

    ada = service.named("ada@1").id
    weights = service.http.get(f"/v1/snapshots/{ada}/checkpoint").content
    gate = service.http_as(service.token("gate", league="ttt", player="ci"))
    sent = gate.post("/v1/leagues/ttt/players/ci/checkpoints", content=weights)
    assert sent.json()["is_candidate"]

    with service.database.write() as session:
        printouts.keep(session, ada, printouts.TRIAL, "hello")
    assert [each.text for each in client.printouts(ada)] == ["hello"]


@of_later_ones
def test_its_learners_of_every_method_train_on_and_their_matches_repeat(service):
    client = service.client
    service.plugin = PLUGIN
    plays = {each.plays for each in client.snapshots("methods")}
    assert plays == {None, "greedy", "search-2"}
    replays = [
        client.start("methods", ReplayRequest(match=match.id)).id
        for match in client.matches("methods")
    ]
    client.run("methods", RunRequest(steps=200))
    service.drain()
    assert {client.job(id).result.confirmed for id in replays} == {True}
    for learner in METHODS:
        assert service.named(f"{learner}@2", "methods").steps >= 400


@of_later_ones
def test_its_population_and_its_replicas_go_on_and_its_final_recounts(service):
    client = service.client
    events = len(client.population_history("tuned"))
    [grouped] = client.jobs("replicas", "running")
    assert grouped.replicas == {"hand": 2}
    with service.database.write() as session:
        attempts.release_all(session)
    started = [grouped, *client.run("tuned", RunRequest(steps=60))]
    service.drain()
    assert {client.job(job.id).state for job in started} == {"succeeded"}
    assert len(client.population_history("tuned")) > events > 0

    export = read_export(client.export_final("cup"), "the export")
    assert list(differences(client.final("cup"), recount(export))) == []
