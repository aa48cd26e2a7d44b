import pytest

from selfplay_api.services.operations import files
from selfplay_api.store.tables import FileRow
from selfplay_league.core.errors import Conflict, NotFound
from selfplay_league.wire.jobs import EvaluateRequest, TrainRequest
from tests.support import unplaced
from tests.support.ledger import assert_ratings_follow_from_matches
from tests.support.servers import on_one_database

OFTEN = {"snapshot_every": 30}


def collect(service):
    service.age(FileRow.used_at, 10_000)
    files.collect(service.storage)
    return {path.name for path in service.storage.blobs.spool.root.iterdir() if path.is_file()}


@on_one_database
def test_nothing_is_retired_without_a_rule_and_only_unused_files_are_collected(service, client):
    client.start(unplaced.league(service, training=OFTEN), TrainRequest(steps=75))
    client.submit("ttt", "ada", b"rejected")
    unplaced.drain(service)
    assert files.collect(service.storage) == 0  # they are all too new
    digests = {each.digest for each in client.snapshots("ttt") if each.player == "main"}
    kept = collect(service)
    assert len(digests) == 3
    assert len(kept - digests) == 1  # the learner's last save
    job = client.start("ttt", TrainRequest(steps=15))
    unplaced.drain(service)
    assert client.job(job.id).state == "succeeded"


@on_one_database
def test_a_rule_retires_the_oldest_and_keeps_their_history(service, client):
    service.league(retention={"keep_last": 2, "delete_files": True}, training=OFTEN)
    job = client.start("ttt", TrainRequest(steps=135))
    while client.job(job.id).open:  # so placements are still queued when their snapshots retire
        service.run(job.id)
        collect(service)
    service.drain()
    own = [each for each in client.snapshots("ttt") if each.player == "main"]
    kept = collect(service)
    assert [(each.state, each.digest in kept) for each in own] == (
        [("retired", False)] * 3 + [("active", True)] * 2
    )
    assert {job.state for job in client.jobs()} == {"succeeded"}
    assert (len(client.leaderboard("ttt")), len(client.leaderboard("ttt", retired=True))) == (4, 7)
    assert_ratings_follow_from_matches(client, "ttt")
    with pytest.raises(NotFound, match="main@1 was retired"):
        client.checkpoint(own[0].id)


def test_retiring_by_hand_does_not_break_the_job_that_holds_the_snapshot(service, client):
    client.start(service.league(retention={"delete_files": True}), TrainRequest(steps=20))
    service.drain()
    snapshot, job = service.named("main@1"), client.start("ttt", EvaluateRequest(matches=6))
    claim = service.api.claim(job.id, "hand")
    assert snapshot.digest in claim.order.files()
    assert client.retire(snapshot.id).state == "retired"
    assert snapshot.digest in collect(service)
    service.api.finish(job.id, service.perform(claim))
    assert snapshot.digest not in collect(service)
    assert_ratings_follow_from_matches(client, "ttt")

    later = service.run(client.start("ttt", EvaluateRequest(matches=6)).id)
    assert snapshot.id not in {each.id for each in later.order.snapshots}


@on_one_database
def test_a_retired_snapshot_keeps_its_checkpoint_by_default_and_bots_stay(service, client):
    client.start(unplaced.league(service), TrainRequest(steps=20))
    unplaced.drain(service)
    snapshot = client.retire(service.named("main@1").id)
    assert snapshot.digest in collect(service)
    with pytest.raises(Conflict, match="is a bot"):
        client.retire(service.named("random").id)


def test_a_file_that_is_taken_up_while_the_collector_runs_is_spared(service, monkeypatch):
    def then_posted(session):
        monkeypatch.undo()
        used = files.in_use(session)
        service.client.submit("ttt", "ada", b"wanted again")
        return used

    service.create()
    wanted, unwanted = (service.folder.write(each) for each in (b"wanted again", b"unwanted"))
    for digest in (wanted, unwanted):
        service.api.upload(digest, service.folder)
    monkeypatch.setattr(files, "in_use", then_posted)
    assert collect(service) == {wanted}
