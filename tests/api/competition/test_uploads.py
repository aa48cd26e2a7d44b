import hashlib
import re
import socket

import pytest
import torch

from selfplay_api.config import Config
from selfplay_league.core.errors import Conflict, NotFound
from selfplay_league.wire.jobs import EvaluateRequest, TrainRequest
from selfplay_league.wire.work import Finish, Refused
from tests.api.competition.cup import QUICK
from tests.support.networks import edited, new_checkpoint, overflowing
from tests.support.servers import on_one_database
from tests.support.service import ADMIN, Service
from tests.support.waiting import until

POST = "/v1/leagues/ttt/players/ada/checkpoints"


@pytest.fixture
def checkpoint(tic_tac_toe):
    return new_checkpoint(tic_tac_toe)


def stored_files(service):
    return [path for path in service.storage.blobs.spool.root.rglob("*") if path.is_file()]


@on_one_database
def test_an_upload_is_tried_activated_and_rated_unasked(service, client, checkpoint):
    service.league(rating={})
    answer = service.http.post(POST, content=edited(checkpoint, lambda *_: None))
    pending = answer.json()
    assert answer.status_code == 202
    assert (pending["name"], pending["state"], pending["digest"]) == ("ada@1", "pending", None)

    service.drain()
    snapshot = client.snapshot(pending["id"])
    played = [match.purpose for match in client.matches("ttt") if snapshot.id in match.lineup]
    [standing] = [row for row in client.leaderboard("ttt") if row.snapshot == snapshot.id]
    assert snapshot.state == "active"
    assert client.checkpoint(snapshot.id) == checkpoint
    assert snapshot.digest == hashlib.sha256(checkpoint).hexdigest()
    assert played == ["trial"] * 2 + ["rated"] * standing.matches
    assert standing.matches >= 20


def test_the_same_file_again_is_the_same_snapshot_however_it_is_sent(service, checkpoint):
    service.league(**QUICK)
    as_curl_labels_it = {"Content-Type": "application/x-www-form-urlencoded"}
    answers = [
        service.http.post(POST, content=checkpoint, headers=as_curl_labels_it),
        service.http.post(POST, content=iter([checkpoint[:99], checkpoint[99:]])),
        service.http.post(POST, data={"note": "x"}, files={"file": ("a.bin", checkpoint)}),
    ]
    assert [answer.json()["name"] for answer in answers] == ["ada@1"] * 3
    assert service.http.post(POST, content=checkpoint + b" ").json()["name"] == "ada@2"


@pytest.mark.parametrize("retention", [{}, {"keep_last": 1}])
def test_going_back_to_an_earlier_file_must_be_asked_for(service, tic_tac_toe, tmp_path, retention):
    service.league(retention=retention, **QUICK)
    for seed in (0, 1):
        (tmp_path / str(seed)).write_bytes(new_checkpoint(tic_tac_toe, seed))
        service.client.submit("ttt", "ada", tmp_path / str(seed))
        service.drain()
    submit = ("submit", "ttt", "ada", "--detach")
    assert "ada@2 is active" in service.command(*submit, tmp_path / "1", "--again")
    assert "ada@1, and ada@2 has taken its place" in service.command(
        *submit, tmp_path / "0", status=1
    )
    for flags in (["--again"], ["--again"], []):
        assert "ada@3 is pending" in service.command(*submit, tmp_path / "0", *flags)
    service.drain()
    assert service.named("ada@3").digest == service.named("ada@1").digest


def test_a_players_name_tells_of_its_rejected_upload(service, client, checkpoint, tmp_path):
    download = ("download", service.league(**QUICK), "ada", "-o", tmp_path / "file")
    client.submit("ttt", "ada", checkpoint[:-50])
    service.drain()
    none = "ada has no active snapshot: ada@1 was rejected: .*cut off"
    assert re.search(none, service.command(*download, status=1))
    with pytest.raises(NotFound, match=none):
        client.start("ttt", EvaluateRequest(snapshots=["ada", "random"]))

    for file in (checkpoint, checkpoint[:-60]):
        client.submit("ttt", "ada", file)
    service.drain()
    assert "ada means ada@2, since ada@3 was rejected" in service.command(*download)
    job = client.start("ttt", EvaluateRequest(matches=2, snapshots=["ada", "random"]))
    service.drain()
    assert client.job(job.id).state == "succeeded"


@on_one_database
def test_a_learners_checkpoint_can_be_posted_to_another_league(service, client):
    client.start(service.league(**QUICK), TrainRequest(steps=200))
    service.league("other", **QUICK)
    original = service.named("main@1")
    copy = client.submit("other", "guest", client.checkpoint(original.id))
    service.drain()
    assert client.snapshot(copy.id).digest == original.digest


def test_bad_files_are_rejected_with_their_cause_and_never_rated(lite, checkpoint, connect_four):
    lite.league()
    causes = {
        checkpoint[:-50]: "cut off",
        b"not a checkpoint at all": "no format that we know",
        new_checkpoint(connect_four): "reads egocentric [3, 6, 7]",
        edited(checkpoint, lambda t, _: t["actor.bias"].fill_(torch.nan)): "actor.bias has NaN",
        edited(checkpoint, lambda t, _: t.update({"actor.bias": torch.ones(2)})): "the shape [2]",
        edited(checkpoint, overflowing): "output is NaN",
        edited(checkpoint, lambda t, _: t.update({"a\0\x1b": torch.ones(2)})): "no place for a",
    }
    uploads = {lite.client.submit("ttt", "ada", file).id: cause for file, cause in causes.items()}
    lite.drain()
    for id, cause in uploads.items():
        snapshot = lite.client.snapshot(id)
        assert (snapshot.state, snapshot.digest) == ("rejected", None)
        assert cause in snapshot.reason
        with pytest.raises(NotFound, match="was rejected"):
            lite.client.checkpoint(id)
    assert {row.player for row in lite.client.leaderboard("ttt")} == {"random", "mcts-100"}


@pytest.fixture(scope="module")
def refusing(tmp_path_factory):
    """A refusal changes nothing, so one server does for all of them."""
    with Service(Config(tmp_path_factory.mktemp("data"), max_upload_bytes=100_000)) as service:
        service.create()
        service.run(1)
        yield service


@pytest.mark.parametrize(
    ("path", "request_", "status", "cause"),
    [
        (POST, {"content": b""}, 422, "the file is empty"),
        (POST, {"files": {"file": b""}}, 422, "the file is empty"),
        (POST, {"files": {"weights": b"x"}}, 422, "one field named 'file'"),
        (POST, {"content": b"x" * 100_001}, 413, "limit is 100,000 bytes"),
        (POST, {"content": [b"x" * 60_000] * 2}, 413, "limit is 100,000 bytes"),
        (POST + "?role=plyer", {"content": b"x"}, 422, "did you mean 'player'"),
        (POST.replace("ada", "a/b"), {"content": b"x"}, 422, "a slash"),
        (POST.replace("ada", "a%2Fb"), {"content": b"x"}, 422, "a slash"),
        (POST.replace("ttt", "t/t"), {"content": b"x"}, 422, "a slash"),
        (POST.replace("ada", "a@1"), {"content": b"x"}, 422, "'@' at position 2"),
        (POST.replace("ada", "random"), {"content": b"x"}, 409, "'random' is a bot"),
        (POST.replace("ttt", "tt"), {"content": b"x"}, 404, "did you mean 'ttt'"),
        (
            POST,
            {"content": b"--b\r\n", "headers": {"Content-Type": "multipart/form-data; boundary=b"}},
            422,
            "cut off",
        ),
    ],
)
def test_a_refused_upload_leaves_nothing_behind(refusing, path, request_, status, cause):
    answer = refusing.http.post(path, **request_)
    assert answer.status_code == status
    assert answer.headers["content-type"] == "application/problem+json"
    assert cause in answer.json()["detail"]
    assert {each.player for each in refusing.client.snapshots("ttt")} == {"random", "mcts-100"}
    assert stored_files(refusing) == []


def half_an_upload(service, token):
    connection = socket.create_connection(("127.0.0.1", int(service.url.rpartition(":")[2])), 30)
    head = f"POST {POST} HTTP/1.1\r\nHost: x\r\nContent-Length: 90000\r\n"
    connection.sendall(f"{head}Authorization: Bearer {token}\r\n\r\n".encode() + b"x" * 20_000)
    return connection


def test_an_upload_that_breaks_off_leaves_nothing_behind(lite):
    lite.create()
    with half_an_upload(lite, ADMIN):
        until(lambda: stored_files(lite), "the draft")
    until(lambda: not stored_files(lite), "the draft to go")
    assert lite.client.snapshots("ttt") == []


def test_an_upload_without_a_token_is_refused_unread(lite):
    lite.create()
    with half_an_upload(lite, "wrong") as connection:
        assert connection.recv(12) == b"HTTP/1.1 401"
        assert stored_files(lite) == []


def test_a_player_either_learns_or_uploads(service, client, checkpoint):
    service.league(**QUICK)
    client.submit("ttt", "ada", checkpoint)
    client.start("ttt", TrainRequest())
    with pytest.raises(Conflict, match="'ada' is an entrant"):
        client.start("ttt", TrainRequest(player="ada"))
    with pytest.raises(Conflict, match="'main' is a learner"):
        client.submit("ttt", "main", checkpoint)


@on_one_database
def test_a_file_whose_trial_was_cancelled_can_be_posted_again(service, client, checkpoint):
    first = client.submit(service.league(**QUICK), "ada", checkpoint)
    client.cancel(service.claimable()[0])
    second = client.submit("ttt", "ada", checkpoint)
    service.drain()
    assert [client.snapshot(each.id).state for each in (first, second)] == ["rejected", "active"]


def test_a_snapshot_that_fails_after_its_trial_does_not_stop_the_rest(service, client, checkpoint):
    service.league(play={"bots": ["mcts-2"]})
    upload = client.submit("ttt", "ada", checkpoint)
    service.drain()
    job = client.start("ttt", EvaluateRequest(matches=6))
    outcome = Refused(error="its output is NaN", snapshot=upload.id)
    for _ in range(2):
        claim = service.api.claim(job.id, "hand")
        service.api.finish(job.id, Finish(attempt=claim.attempt, outcome=outcome))
    service.drain()
    assert client.snapshot(upload.id).reason == "it failed in a match: its output is NaN"
    assert client.job(job.id).state == "succeeded"
