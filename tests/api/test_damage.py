"""One damaged file costs only what it held, and only until its bytes are back."""

import json
import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import torch
from sqlalchemy import select

from selfplay_api.config import Config
from selfplay_api.scheduler import Scheduler
from selfplay_api.services.operations import files
from selfplay_api.store.tables import FileRow, OfficeRow, PlayerRow
from selfplay_league.checkpoints.folder import digest_of
from selfplay_league.core.errors import NotFound, Unavailable
from selfplay_league.nmmo.curricula.curriculum import DEFAULT_CURRICULUM, NmmoCurriculum, Syllabus
from selfplay_league.nmmo.curricula.tasks import task
from selfplay_league.wire.jobs import EvaluateRequest, GateRequest, TrainRequest
from selfplay_workers.local_pool import LocalPool
from tests.api.quick import QUICK, SHORT_PARTS
from tests.support.networks import new_checkpoint
from tests.support.nmmo import EXAMPLE
from tests.support.service import Service
from tests.support.waiting import until

ONE_PART = TrainRequest(steps=10)


def cut_off(path):
    path.write_bytes(path.read_bytes()[:-9])


def change(path):
    path.write_bytes(path.read_bytes()[:-4] + b"\1\2\3\4")


def lengthen(path):
    path.write_bytes(path.read_bytes() + b"more")


def lose(path):
    path.unlink()


def make_unreadable(path):
    path.unlink()
    path.mkdir()


HARMS = {
    cut_off: "is cut off at",
    change: "has changed",
    lengthen: "has more than",
    lose: "is missing",
    make_unreadable: "cannot be read",
}


def harm(service, digest, how=lose):
    """Returns what puts the bytes back."""
    path = service.storage.blobs.spool.path(digest)
    data = path.read_bytes()
    how(path)

    def mend():
        if path.is_dir():
            path.rmdir()
        path.write_bytes(data)

    return mend


def let_the_scheduler_look(service):
    service.age(FileRow.checked_at, 1000)
    service.age(OfficeRow.term_ends_at, 1000)  # of the one that looked last
    Scheduler(service.storage, LocalPool()).tick()


def trained(service, snapshots=2, **settings):
    service.client.start(service.league(**QUICK | settings), TrainRequest(steps=100 * snapshots))
    service.drain()


def last_save(service):
    with service.database.read() as session:
        return session.scalar(select(PlayerRow.learner).filter_by(name="main"))


def done(service, request):
    job = service.client.start("ttt", request).id
    service.drain()
    return service.client.job(job)


def players_in(service, job):
    matches = [each for each in service.client.matches("ttt") if each.job == job.id]
    return {service.client.snapshot(id).name for id in {id for m in matches for id in m.lineup}}


def db(service, *arguments, status=0):
    config = service.storage.config
    database = ["--database-url", config.database_url] if config.database_url else []
    return service.command(
        "db", *arguments, "--data-dir", config.data_dir, *database, status=status
    )


@pytest.mark.parametrize("size", [100, 3 * 2**20])
def test_a_damaged_file_is_never_served_whole_and_the_next_request_is_told_why(lite, size):
    with lite.storage.blobs.spool.draft() as draft:
        draft.write(random.Random(0).randbytes(size))
        files.store(lite.storage, draft)
    route = f"/v1/files/{draft.digest}"
    for how, told in HARMS.items():
        mend = harm(lite, draft.digest, how)
        try:
            assert lite.http.get(route).status_code == 404
        except httpx.RemoteProtocolError:
            assert size > 2**20  # the answer had begun
        assert told in lite.http.get(route).json()["detail"]

        let_the_scheduler_look(lite)
        assert lite.http.get(route).status_code == 404
        mend()
        let_the_scheduler_look(lite)
        assert len(lite.http.get(route).content) == size


def test_a_store_that_is_gone_is_an_outage_and_damages_nothing(lite):
    trained(lite, snapshots=1)
    store = lite.storage.blobs.spool.root
    store.rename(store.with_name("away"))
    with pytest.raises(Unavailable):
        lite.client.checkpoint(lite.named("main@1").id)
    assert lite.named("main@1").set_aside is None


def test_a_league_goes_on_without_a_damaged_snapshot_until_its_bytes_are_back(service):
    trained(service)
    before = service.named("main@2")
    mend = harm(service, before.digest, cut_off)
    evaluation = done(service, EvaluateRequest(matches=40))
    training = done(service, ONE_PART)
    assert (evaluation.state, training.state) == ("succeeded", "succeeded")
    assert players_in(service, evaluation) == {"main@1", "mcts-100", "random"}
    assert evaluation.notes[0].startswith("main@2 was set aside: its stored file is cut off at")
    assert "is cut off at" in service.client.log(evaluation.id)[0].text
    assert "selfplay_damaged_files 1.0" in service.http.get("/metrics").text
    assert "main@2" in [row.name for row in service.client.leaderboard("ttt")]
    assert "its stored file is cut off" in service.command("snapshots", "ttt")
    assert "The file store has 1 damaged file" in service.http.get("/fleet").text
    for request in (
        GateRequest(candidate="main@2", against="random"),
        EvaluateRequest(snapshots=("main@2", "random")),
        TrainRequest(player="fork", start="main@2"),
    ):
        assert done(service, request).error.startswith("main@2 is set aside: its stored file")

    mend()
    let_the_scheduler_look(service)
    assert service.named("main@2") == before
    assert "main@2" in players_in(service, done(service, EvaluateRequest(matches=40)))


def psro_population(service):
    with service.database.read() as session:
        ids = session.scalar(select(PlayerRow.population).filter_by(name="main"))
    return [service.client.snapshot(id).name for id in ids]


def psro_league(service, at_once):
    opponents = {"sampler": "nash", "at_once": at_once, "payoff_matches": 2}
    trained(service, snapshots=1, opponents=opponents, play={"bots": []})
    for _ in range(2):
        done(service, ONE_PART)


def test_a_snapshot_that_is_back_has_its_place_in_psros_population(lite):
    psro_league(lite, at_once=8)
    mend = harm(lite, lite.named("main@2").digest)
    db(lite, "verify", status=1)
    assert done(lite, ONE_PART).state == "succeeded"

    mend()
    let_the_scheduler_look(lite)
    assert done(lite, ONE_PART).state == "succeeded"
    assert psro_population(lite) == [f"main@{number}" for number in range(1, 6)]


def test_psro_goes_on_with_older_snapshots_when_its_whole_population_is_lost(lite):
    psro_league(lite, at_once=1)
    assert psro_population(lite) == ["main@2", "main@3"]
    for name in psro_population(lite):
        harm(lite, lite.named(name).digest)
    db(lite, "verify", status=1)
    job = done(lite, ONE_PART)
    assert (job.state, job.error) == ("succeeded", None)


def test_a_learner_whose_save_is_lost_goes_on_from_its_last_whole_snapshot(lite):
    trained(lite)
    harm(lite, last_save(lite))
    harm(lite, lite.named("main@2").digest)
    job = done(lite, ONE_PART)
    assert job.state == "succeeded"
    assert "goes on from the weights of main@1" in job.notes[-1]


def test_a_job_with_nothing_to_fall_back_on_waits_for_its_file_and_says_so(service):
    service.league(training={"snapshot_every": 10**6, "part_seconds": 1e-9, "copies": 4})
    job = service.client.start("ttt", TrainRequest(steps=10**5)).id
    service.run(job)
    save = last_save(service)
    mend = harm(service, save)
    service.drain()
    assert f"the stored file {save}, which is missing" in service.client.job(job).waiting_for
    mend()
    let_the_scheduler_look(service)
    assert service.run(job).order.learner == save


@pytest.mark.parametrize("replacement", ["the same", "another"])
def test_a_lost_curriculum_holds_its_league_until_one_is_sent(lite, replacement):
    lite.create(game="nmmo:small", network={})
    file = DEFAULT_CURRICULUM.to_bytes()
    lost = lite.client.add_curriculum("ttt", file).digest
    harm(lite, lost)
    [job] = lite.claimable()
    lite.drain()
    assert f"the stored file {lost}, which is missing" in lite.client.job(job).waiting_for
    assert "(curriculum 1 of ttt)" in db(lite, "verify", status=1)

    if replacement == "the same":
        sent = lite.client.add_curriculum("ttt", file).digest
    else:
        lite.command("curriculum", "add", "ttt", EXAMPLE)
        sent = lite.client.curricula("ttt")[-1].digest
    assert lite.api.claim(job, "hand").order.curriculum == sent


def test_the_lost_tasks_of_a_final_are_named_as_such(lite):
    lite.create(game="nmmo:small", network={})
    unseen = task("TickGE", {"num_tick": 9})
    file = NmmoCurriculum(Syllabus(tasks=(unseen,), held_out=(unseen,))).to_bytes()
    lite.client.seal_tasks("ttt", file)
    harm(lite, digest_of(file))
    assert "(the final's tasks in ttt)" in db(lite, "verify", status=1)


def test_a_learner_under_a_gate_goes_on_when_its_champion_is_lost(lite):
    trained(lite, snapshots=1, training=SHORT_PARTS | {"snapshot_rule": "gate"})
    lite.run(lite.client.start("ttt", ONE_PART).id)
    assert lite.named("main@2").state == "pending"
    harm(lite, lite.named("main@1").digest)
    lite.drain()
    assert lite.named("main@2").state == "active"


def test_a_snapshot_that_is_lost_before_its_gate_is_tested_when_it_is_back(lite):
    trained(lite, snapshots=1, training=SHORT_PARTS | {"snapshot_rule": "gate"})
    lite.run(lite.client.start("ttt", ONE_PART).id)
    mend = harm(lite, lite.named("main@2").digest)
    lite.drain()
    waiting = lite.named("main@2")
    assert (waiting.state, waiting.set_aside) == ("pending", "its stored file is missing")

    mend()
    let_the_scheduler_look(lite)
    [gate] = lite.claimable()
    assert waiting.id in {each.id for each in lite.run(gate).order.snapshots}


def test_a_lost_upload_holds_up_nothing_and_is_admitted_when_it_is_sent_again(lite, tic_tac_toe):
    file = new_checkpoint(tic_tac_toe)
    upload = lite.client.submit(lite.league(), "ada", file)
    [path] = [each for each in lite.storage.blobs.spool.root.iterdir() if each.is_file()]
    lose(path)
    assert done(lite, EvaluateRequest(matches=2)).state == "succeeded"
    waiting = lite.client.snapshot(upload.id)
    assert (waiting.state, waiting.set_aside) == ("pending", "its stored file is missing")
    assert lite.client.submit("ttt", "ada", file).id == upload.id
    lite.drain()
    assert lite.client.snapshot(upload.id).state == "active"


def test_the_sender_of_a_lost_upload_is_told_to_send_it_again(lite, tic_tac_toe, tmp_path):
    lite.league()
    (tmp_path / "entry").write_bytes(file := new_checkpoint(tic_tac_toe))
    with ThreadPoolExecutor(1) as pool:
        said = pool.submit(lite.command, "submit", "ttt", "ada", tmp_path / "entry", status=1)
        until(lite.claimable, "the upload")
        harm(lite, digest_of(file))
        lite.drain()
    assert "its stored file is missing; send it again" in said.result()


def test_sending_an_upload_again_mends_the_checkpoint_that_was_made_from_it(lite, tmp_path):
    lite.league(game="gymnasium:CartPole-v1", network={"hidden": [8]})
    network = torch.nn.Sequential(torch.nn.Linear(4, 2))
    torch.save(network.state_dict(), tmp_path / "net.pt")
    upload = lite.client.submit("ttt", "ada", tmp_path / "net.pt")
    lite.run(lite.claimable()[0])
    harm(lite, lite.named("ada@1").digest)
    lite.drain()
    with pytest.raises(NotFound, match="is missing"):
        lite.client.checkpoint(upload.id)

    assert lite.client.submit("ttt", "ada", tmp_path / "net.pt").id == upload.id
    lite.drain()
    let_the_scheduler_look(lite)  # and the placement that was put off is played
    lite.drain()
    assert lite.named("ada@1").set_aside is None
    assert {row.name: row.matches for row in lite.client.leaderboard("ttt")}["ada@1"] == 8


def test_verify_lists_what_is_damaged_and_mends_it_from_a_backup(service, tmp_path):
    trained(service)
    assert db(service, "verify") == "Whole: 3 of 3 files in use.\n"
    db(service, "backup", tmp_path / "monday")
    checkpoint, save = service.named("main@1").digest, last_save(service)
    harm(service, checkpoint, change)
    harm(service, save)

    said = db(service, "verify", status=1)
    assert "(the checkpoint of main@1 in ttt)" in said
    assert f"{save} is missing (the last save of main in ttt)" in said
    listed = json.loads(db(service, "verify", "--json", status=1))["damaged"]
    assert {each["digest"] for each in listed} == {checkpoint, save}
    assert "has changed" in service.named("main@1").set_aside

    said = db(service, "verify", "--mend-from", tmp_path / "monday")
    assert said.count("is whole again") == 2
    assert service.named("main@1").set_aside is None


def test_a_file_that_is_written_off_fails_no_later_check_and_still_heals(service, tmp_path):
    trained(service, snapshots=1)
    lost = service.named("main@1").digest
    mend = harm(service, lost)
    db(service, "verify", status=1)
    refusal = db(service, "verify", "--write-off", last_save(service), status=1)
    assert "is not the digest of a damaged file" in refusal
    assert "Written off: 1." in db(service, "verify", "--write-off", lost)
    db(service, "backup", tmp_path / "monday")
    assert service.named("main@1").set_aside

    mend()
    assert "is whole again" in db(service, "verify")
    harm(service, lost)
    db(service, "verify", status=1)


def test_a_backup_saves_all_that_is_whole_and_fails_with_a_list_of_the_rest(service, tmp_path):
    trained(service)
    lost, kept = service.named("main@1"), service.named("main@2")
    shutil.copy(service.storage.blobs.spool.path(lost.digest), tmp_path / "found")
    harm(service, lost.digest, cut_off)
    said = db(service, "backup", tmp_path / "monday", status=1)
    assert f"{lost.digest} is cut off at" in said
    assert "1 file was left out" in said

    new = tmp_path / "new"
    said = service.command("db", "restore", tmp_path / "monday", "--data-dir", new, status=1)
    assert f"{lost.digest} is missing (the checkpoint of main@1 in ttt)" in said
    with Service(Config(new)) as restored:
        assert restored.client.checkpoint(kept.id) == service.client.checkpoint(kept.id)
        assert restored.named("main@1").set_aside == "its stored file is missing"
        assert done(restored, ONE_PART).state == "succeeded"
        shutil.copy(tmp_path / "found", new / "files" / lost.digest)
        assert f"{lost.digest} is whole again" in db(restored, "verify")


def test_a_file_that_cannot_be_deleted_does_not_stop_the_collection_of_others(lite):
    first, second = sorted(lite.folder.write(data) for data in (b"one", b"other"))
    for digest in (first, second):
        lite.api.upload(digest, lite.folder)
    harm(lite, first, make_unreadable)
    lite.age(FileRow.used_at, 10**6)
    assert files.collect(lite.storage) == 1
    assert not lite.storage.blobs.spool.path(second).exists()
