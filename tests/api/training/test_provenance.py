"""What jobs and snapshots tell of how they came about, and repeating a run from that."""

import json
import shlex
from importlib.metadata import version

import pytest
from sqlalchemy import delete

from selfplay_api.services.leagues import history
from selfplay_api.store.tables import JobRow, StageRow
from selfplay_league.core.device import CPU
from selfplay_league.core.plugins import load_plugin
from selfplay_league.wire.jobs import EvaluateRequest, TrainRequest
from selfplay_workers.presence import describe_worker
from tests.support import population, unplaced

OFTEN = {"snapshot_every": 30}


def train(service, steps=30, **request):
    job = service.client.start("ttt", TrainRequest(steps=steps, **request))
    unplaced.drain(service)
    return service.client.job(job.id)


def stages_of(service, name):
    return service.client.provenance(service.named(name).id).stages


def test_a_snapshot_tells_the_settings_then_in_force_and_not_the_present_ones(lite, tmp_path):
    unplaced.league(lite, opponents={"sampler": "main", "mirror": 0.25}, training=OFTEN)
    job = lite.client.start("ttt", TrainRequest(steps=120))
    lite.run(job.id)
    in_flight = lite.api.claim(job.id, "hand")
    lite.client.retune("ttt", {"ppo": {"clip": 0.05}})
    lite.api.finish(job.id, lite.perform(in_flight))
    unplaced.drain(lite)

    before, after = lite.client.job_provenance(job.id).stages
    assert [each.conditions.settings.ppo.clip for each in (before, after)] == [0.2, 0.05]
    assert (before.start, before.end) == (0, lite.named("main@2").steps)
    assert (after.start, after.end) == (before.end, lite.named("main@4").steps)
    assert before.conditions.settings.opponents.mirror == 0.25
    assert before.seed == job.seed is not None
    assert before.conditions.replicas == 1
    assert before.conditions.versions.product == version("selfplay-league")
    assert before.conditions.versions.game == lite.client.league("ttt").spec.version
    assert [each.end for each in stages_of(lite, "main@1")] == [lite.named("main@1").steps]
    assert "ppo.clip: 0.2 -> 0.05" in lite.command("provenance", "main")
    assert "was retuned as it ran" in lite.command(
        "provenance", "--job", job.id, "--repeat", tmp_path / "again"
    )
    for page in (f"/jobs/{job.id}", f"/leagues/ttt/snapshots/{lite.named('main@4').id}"):
        assert "ppo.clip = 0.05" in lite.http.get(page).text


def test_the_printed_commands_train_the_same_bytes_again(lite, tmp_path):
    opponents = {"sampler": {"uniform": 0.5, "latest": 0.5}, "mirror": 0.5}
    ppo = {"batch": 16, "minibatch": 8}
    lite.league(opponents=opponents, play={"bots": []}, training=OFTEN, ppo=ppo)
    train(lite, 60, player="one")
    lite.client.retune("ttt", {"ppo": {"learning_rate": 0.01}})
    train(lite, 45, player="one")
    wanted = {each.name: each.digest for each in lite.client.snapshots("ttt")}
    commands = lite.command("provenance", "one", "--repeat", tmp_path / "a b").splitlines()
    assert len(commands) == 2

    lite.client.delete_league("ttt")
    with lite.working():
        for command in commands:
            _, train_, file, _data_flag, _data, *flags = shlex.split(command)
            lite.command(train_, file, *flags)
    assert {each.name: each.digest for each in lite.client.snapshots("ttt")} == wanted


def test_the_record_follows_the_weights_through_starts_variants_and_uploads(lite, tmp_path):
    unplaced.league(lite, training=OFTEN)
    first = train(lite, 60)
    second = train(lite, player="fork", start="main@1")
    variant = lite.client.enter_variant(second.snapshot, "greedy")
    upload = lite.client.submit("ttt", "guest", lite.client.checkpoint(first.snapshot))
    unplaced.drain(lite)
    train(lite, player="tuned", start="guest")

    told = [(each.job, each.player, each.end) for each in stages_of(lite, variant.name)]
    assert told == [
        (first.id, "main", lite.named("main@1").steps),
        (second.id, "fork", lite.named("fork@1").steps),
    ]
    assert lite.client.provenance(upload.id).stages == []
    assert lite.client.provenance(lite.named("tuned@1").id).upload == "guest@1"
    for name, cause in {
        "fork": "passed through main, fork",
        "tuned": "began as the upload guest@1",
        "random": "records no training",
    }.items():
        assert cause in lite.command("provenance", name, "--repeat", tmp_path / "again", status=1)


def test_a_member_tells_its_own_values_and_those_of_the_leader_that_it_copied(lite):
    population.start(lite)
    first = {each.player: each.values[population.RATE] for each in lite.client.population("ttt")}
    population.drain(lite, best_first="ab")
    leaders, own = stages_of(lite, "b@2")
    assert (leaders.player, leaders.end) == ("a", lite.named("a@1").steps)
    assert (own.player, own.start) == ("b", lite.named("b@1").steps)
    assert leaders.conditions.settings.ppo.learning_rate == first["a"]
    assert own.conditions.settings.ppo.learning_rate not in first.values()


def test_contests_between_snapshots_are_noted(lite, tmp_path):
    population.start(lite, steps=30, population={"interval": 20})
    population.drain(lite, best_first="ab")
    printed = lite.command("provenance", "a", "--repeat", tmp_path / "again")
    assert "each population.interval" in printed


@pytest.mark.parametrize(
    ("tables", "caveats"),
    [
        ({"training": {"part_seconds": 1e-9}}, ["training.part_seconds"]),
        ({"training": {"replicas": 2}}, ["all of its replicas", "--cores 1"]),
        ({"training": {"snapshot_rule": "gate"}, "gate": {"max_pairs": 10}}, ["a gate passed"]),
        ({"opponents": {"players": ["*"]}}, ["also trained against other"]),
    ],
)
def test_what_no_seed_repeats_is_noted(lite, tmp_path, tables, caveats):
    unplaced.league(lite, **tables)
    train(lite, 5, player="other")
    train(lite, 20)
    printed = lite.command("provenance", "main", "--repeat", tmp_path / "again")
    for caveat in caveats:
        assert caveat in printed


def test_a_plugins_version_is_that_of_the_file_as_it_was_loaded(lite, tmp_path):
    file = tmp_path / "mine.py"
    told = []
    for edition in (1, 2):
        file.write_text(f"from selfplay_league.plugins import *\nplugin = Plugin()  # {edition}")
        lite.plugin = load_plugin(str(file))
        file.write_text("# edited since")
        if edition == 1:
            unplaced.league(lite, plugin="mine")
        [stage] = lite.client.job_provenance(train(lite).id).stages
        told.append(stage.conditions.versions.plugin)
    assert len(set(filter(None, told))) == 2


def test_an_old_workers_versions_come_from_its_report_and_old_training_is_owned_up_to(lite):
    unplaced.league(lite)
    lite.api.report("old", describe_worker([CPU]).model_copy(update={"version": "0.0.7"}))
    job = lite.client.start("ttt", TrainRequest(steps=30))
    finish = lite.perform(lite.api.claim(job.id, "old"))
    silent = finish.outcome.model_copy(update={"versions": None, "device": None})
    lite.api.finish(job.id, finish.model_copy(update={"outcome": silent}))
    [stage] = stages_of(lite, "main@1")
    assert (stage.conditions.versions.product, stage.conditions.versions.torch) == ("0.0.7", None)

    with lite.database.write() as session:
        session.execute(delete(StageRow))
    record = json.loads(lite.command("provenance", "main", "--json"))
    assert record["unrecorded_steps"] == lite.named("main@1").steps


def test_retention_keeps_the_record_of_training_and_drops_that_of_matches(service, client):
    service.league(retention={"job_days": 1}, play={"bots": []})
    trained = train(service)
    rated = client.start("ttt", EvaluateRequest(matches=4, seed=7))
    service.drain()
    [stage] = client.job_provenance(rated.id).stages
    assert (stage.work, stage.seed, stage.request["matches"]) == ("evaluate", 7, 4)

    service.age(JobRow.finished_at, 2 * 86_400)
    list(history.trim(service.database))
    assert client.jobs() == []
    assert [each.job for each in stages_of(service, "main@1")] == [trained.id]
    with service.database.read() as session:
        assert session.query(StageRow).count() == 1
    client.delete_league("ttt")
