"""Other libraries' files and submitted source, from the POST to the leaderboard."""

import io
import json

import pytest
import torch

from selfplay_league.checkpoints.submission import Submission, write_submission
from selfplay_league.checkpoints.uploads.options import UploadOptions
from selfplay_league.client import Client
from selfplay_league.core.device import CPU
from selfplay_league.core.errors import Conflict, Unavailable
from selfplay_league.policies.confined.selftest import why_unconfined
from selfplay_league.wire.jobs import EvaluateRequest, TrainRequest
from selfplay_league.wire.work import Claim
from selfplay_workers import presence
from tests.support.networks import new_checkpoint
from tests.support.servers import give_up, on_one_database
from tests.support.service import ADMIN

POLE = {"game": "gymnasium:CartPole-v1", "rating": {"placement_matches": 2}}
POST = "/v1/leagues/ttt/players/ada/checkpoints"


def saved(thing):
    torch.save(thing, file := io.BytesIO())
    return file.getvalue()


def mlp():
    return torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.ReLU(), torch.nn.Linear(8, 2))


@on_one_database
def test_the_option_that_a_rejection_names_settles_it(service):
    service.league(**POLE)
    file = saved(mlp().state_dict())
    first = service.http.post(POST, content=file).json()["id"]
    second, again = (
        service.http.post(f"{POST}?activation=relu", content=file).json()["id"] for _ in "12"
    )
    service.drain()
    assert "activation" in service.client.snapshot(first).reason
    assert (service.client.snapshot(second).state, again) == ("active", second)
    assert (
        "did you mean 'activation'"
        in service.http.post(f"{POST}?activaton=relu", content=file).text
    )
    as_field = service.http.post(POST, files={"file": file}, data={"activation": "relu"})
    assert "is a query parameter" in as_field.json()["detail"]


def test_a_normaliser_is_sent_along_and_a_state_dict_comes_back(lite, tmp_path):
    lite.league(**POLE)
    (tmp_path / "net.pt").write_bytes(saved(mlp()))
    (tmp_path / "norm.json").write_text(json.dumps({"mean": [1, 2, 3, 4], "std": [1, 1, 1, 2]}))
    with lite.working():
        lite.command(
            "submit", "ttt", "ada", tmp_path / "net.pt", "--normaliser", tmp_path / "norm.json"
        )
        lite.command("download", "ttt", "ada", "--state-dict", "-o", tmp_path / "back.pt")
        lite.command("submit", "ttt", "bob", tmp_path / "back.pt")
    state = torch.load(tmp_path / "back.pt", weights_only=True)
    assert [1, 2, 3, 4] in [each.tolist() for each in state.values()]
    assert lite.named("ada@1").digest == lite.named("bob@1").digest


def test_an_upload_that_breaks_off_is_sent_again_from_its_start(lite, tic_tac_toe):
    lite.league()
    file, seen = new_checkpoint(tic_tac_toe), []

    def progress(sent, size):
        seen.append(sent / size)
        if len(seen) == 1:
            raise Unavailable("the connection broke")

    with Client(lite.url, ADMIN) as client:
        client.retry_seconds = (0,)
        snapshot = client.submit("ttt", "ada", file, options=UploadOptions(), on_progress=progress)
    lite.drain()
    assert lite.client.checkpoint(snapshot.id) == file
    assert seen[-1] == 1


def source(body):
    return write_submission(Submission("general", f"def make_policy(role, weights):\n{body}", {}))


FIRST_LEGAL = source("    return lambda turn: turn.legal.argmax(axis=1)")


@pytest.fixture
def open_league(lite):
    if reason := why_unconfined():
        give_up(reason)
    opponents = {"players": ["ada"], "mirror": 0}
    return lite.league(submissions={"source": True}, opponents=opponents, play={"bots": []})


def test_source_is_taken_only_where_the_league_allows_it(lite, open_league):
    lite.league("closed")
    refused, taken = (lite.client.submit(each, "ada", FIRST_LEGAL) for each in ("closed", "ttt"))
    lite.drain()
    assert "source" in lite.client.snapshot(refused.id).reason
    assert lite.client.checkpoint(taken.id) == FIRST_LEGAL
    jobs = [
        lite.client.start("ttt", TrainRequest(steps=200, start=s, player=p))
        for p, s in (("a", None), ("b", "ada"))
    ]
    lite.drain()
    assert {row.name: row.matches for row in lite.client.leaderboard("ttt")}["ada@1"] >= 8
    assert lite.named("ada@1").frozen_steps > 0
    assert "it is source" in lite.client.job(jobs[1].id).error
    with pytest.raises(Conflict, match="ada@1 is source"):
        lite.client.retune("ttt", {"submissions": {"source": False}})


def test_a_forfeit_loses_the_match_which_goes_on_and_its_owner_reads_why(lite, open_league):
    lite.client.retune("ttt", {"submissions": {"strict_trial": False}})  # as in a stored league
    own = lite.http_as(lite.token("submit", league="ttt", player="ada"))
    id = own.post(POST, content=source("    return lambda turn: {}['oops']")).json()["id"]
    broken = lite.client.submit("ttt", "bob", source("    import no_such_module"))
    lite.drain()
    told = own.get(f"/v1/snapshots/{id}").json()
    assert (told["state"], told["forfeits"]) == ("active", 10)
    assert "KeyError: 'oops'" in told["last_forfeit"]
    for match in (each for each in lite.client.matches("ttt") if id in each.lineup):
        seat = match.lineup.index(id)
        assert match.scores[seat] < match.scores[1 - seat]
        assert match.steps >= 5
    assert lite.client.leaderboard("ttt")[-1].caveat == "winless"
    assert "no_such_module" in lite.client.snapshot(broken.id).reason


def test_admitted_source_that_is_too_slow_to_load_once_keeps_its_file_and_plays_on(
    lite, open_league
):
    entry = lite.client.submit("ttt", "ada", FIRST_LEGAL).id
    lite.drain()
    job = lite.client.start("ttt", EvaluateRequest(matches=2, snapshots=["ada", "random"])).id
    claim = lite.api.claim(job, "busy")
    hurried = claim.model_dump()
    hurried["order"]["settings"]["submissions"]["start_seconds"] = 1e-9  # over before it is asked
    report = lite.perform(Claim(**hurried))
    assert report.outcome.snapshot == entry
    lite.api.finish(job, report)
    lite.drain()
    assert (lite.client.job(job).state, lite.client.snapshot(entry).state) == (
        "succeeded",
        "active",
    )
    assert lite.client.checkpoint(entry) == FIRST_LEGAL


def test_a_worker_that_cannot_confine_takes_none_of_the_leagues_jobs(lite, monkeypatch):
    lite.league(submissions={"source": True})
    lite.league("other")
    monkeypatch.setattr(presence, "why_unconfined", lambda _: "this kernel has no Landlock")
    lite.api.report("old", presence.describe_worker([CPU]))
    job = lite.client.start("ttt", TrainRequest())
    assert "this kernel has no Landlock" in job.waiting_for
    assert lite.client.start("other", TrainRequest()).waiting_for == "a free worker"
