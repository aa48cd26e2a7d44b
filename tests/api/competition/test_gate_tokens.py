import pytest

from selfplay_api.services.competition import candidates, gate_tokens
from selfplay_api.services.operations import files
from selfplay_league.client import Client
from selfplay_league.core.errors import Forbidden, NotFound, Throttled
from selfplay_league.wire.jobs import EvaluateRequest, GateRequest
from tests.api.competition.cup import QUICK
from tests.support.networks import new_checkpoint

# An untrained network is about as good as the random bot.
PASSES = ("--against", "random", "--elo0", -900, "--elo1", -400)
FAILS = ("--against", "random", "--elo0", 400, "--elo1", 900)


@pytest.fixture
def file(tmp_path, tic_tac_toe):
    (tmp_path / "new.safetensors").write_bytes(new_checkpoint(tic_tac_toe))
    return tmp_path / "new.safetensors"


def on_the_table(service):
    return {row.name for row in service.client.leaderboard("ttt", retired=True)}


def test_a_gate_token_tests_a_file_and_leaves_the_table_as_it_was(service, file):
    service.league(public=True, **QUICK)
    before = service.client.leaderboard("ttt", retired=True)
    secret = service.command("token", "create", "gate", "--league", "ttt").strip()
    with service.working():
        assert "pass: candidate@1" in service.command("gate", file, *PASSES, "--token", secret)
        assert "fail: candidate@1" in service.command(
            "gate", file, *FAILS, "--token", secret, status=1
        )
        assert "no such file" in service.command(
            "gate", "typo.pt", *FAILS, "--token", secret, status=3
        )
        said = service.command("gate", file, *PASSES, "--promote", "--token", secret, status=3)
        assert "needs an admin" in said
    assert service.client.leaderboard("ttt", retired=True) == before
    page = f"/leagues/ttt/snapshots/{service.named('candidate@1').id}"
    assert service.http_as(None).get(page).status_code == 404
    assert service.http.get(page).status_code == 200


def test_an_admins_candidate_joins_the_table_only_by_passing(lite, file):
    lite.league(**QUICK)
    with lite.working():
        lite.command("gate", file, *FAILS, status=1)
        lite.command("gate", file, *PASSES, "--no-promote")
        assert "candidate@1" not in on_the_table(lite)
        lite.command("gate", file, *PASSES)
    assert "candidate@1" in on_the_table(lite)


def test_a_file_that_was_a_candidate_can_still_be_entered(lite, file):
    lite.league(**QUICK)
    lite.client.submit("ttt", "trunk", file, candidate=True)
    lite.client.submit("ttt", "trunk", file)
    lite.drain()
    assert {name for name in on_the_table(lite) if "trunk" in name} == {"trunk@2"}


def test_a_gate_token_can_do_nothing_else(lite, file, monkeypatch):
    monkeypatch.setattr(gate_tokens, "MOST_OPEN", 1)
    lite.league()
    lite.create("other")
    ci = lite.enter_context(Client(lite.url, lite.token("gate", league="ttt", player="ci")))
    assert ci.submit("ttt", "ci", file).is_candidate
    test = GateRequest(candidate="ci", against="random")
    refused = [
        lambda: ci.submit("ttt", "trunk", file),
        lambda: ci.start("other", test),
        lambda: ci.start("ttt", EvaluateRequest()),
        lambda: ci.start("ttt", GateRequest(candidate="mcts-100", against="random")),
        lambda: ci.start("ttt", GateRequest(candidate="ci", against="random", max_pairs=10**6)),
        lambda: ci.league("other"),
    ]
    for attempt in refused:
        with pytest.raises(Forbidden):
            attempt()
    admins = lite.client.start("ttt", GateRequest(candidate="mcts-100", against="random"))
    with pytest.raises(NotFound):
        ci.job(admins.id)
    assert ci.job(ci.start("ttt", test).id).open
    with pytest.raises(Throttled):
        ci.start("ttt", test)


def test_older_candidates_lose_their_files_unless_they_passed_or_a_gate_awaits_them(
    lite, tic_tac_toe, monkeypatch
):
    def send(seed):
        lite.client.submit("ttt", "ci", new_checkpoint(tic_tac_toe, seed), candidate=True)

    def kept():
        with lite.database.read() as session:
            used = files.in_use(session)
        return [each.name for each in lite.client.snapshots("ttt") if each.digest in used]

    monkeypatch.setattr(candidates, "MOST_KEPT", 1)
    lite.league(**QUICK)
    send(1)
    lite.client.start("ttt", GateRequest(candidate="ci@1", against="random", elo0=-900, elo1=-400))
    lite.drain()
    send(2)
    send(3)
    fails = GateRequest(candidate="ci@2", against="random", elo0=400, elo1=900)
    job = lite.client.start("ttt", fails)
    lite.drain()
    assert lite.client.job(job.id).result.verdict == "fail"
    send(4)
    lite.drain()
    assert kept() == ["ci@1", "ci@4"]
    send(2)
    lite.drain()
    assert lite.client.snapshot(lite.named("ci@5").id).state == "retired"
