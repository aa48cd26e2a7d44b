"""`best` names the leader wherever a snapshot is named."""

import pytest

from selfplay_api.services.competition import final_field
from selfplay_api.services.leagues import leagues
from selfplay_league.core.errors import BadInput, NotFound
from selfplay_league.wire.jobs import (
    EvaluateRequest,
    ExploitRequest,
    GateRequest,
    ReplayRequest,
    TrainRequest,
)
from tests.support.networks import new_checkpoint


@pytest.fixture
def leader(lite, tic_tac_toe):
    """A search beats the untrained networks on either side of it, and a bot beats them all."""
    lite.league(play={"bots": ["mcts-100"]}, rating={"placement_matches": 20})
    first = lite.client.submit("ttt", "ada", new_checkpoint(tic_tac_toe, 1))
    lite.drain()
    lite.client.enter_variant(first.id, "search-16", "deep")
    lite.client.submit("ttt", "zoe", new_checkpoint(tic_tac_toe, 2))
    lite.drain()
    assert [row.name for row in lite.client.leaderboard("ttt")[:2]] == ["mcts-100", "deep@1"]
    return lite.named("deep@1")


def test_routes_commands_and_pages_pass_over_bots_to_the_leader(lite, leader, tmp_path):
    client = lite.client
    checkpoint = client.checkpoint(leader.id)
    assert client.snapshot_named("ttt", "best") == leader
    assert client.snapshot_named("ttt", "zoe").name == "zoe@1"
    assert client.snapshot_named("ttt", "ada@1").name == "ada@1"
    assert lite.http.get("/v1/leagues/ttt/snapshots/best/checkpoint").content == checkpoint
    lite.command("download", "ttt", "best", "-o", tmp_path / "best")
    assert (tmp_path / "best").read_bytes() == checkpoint
    page = lite.http.get("/leagues/ttt/snapshots/best", follow_redirects=True)
    assert "<h1>deep@1</h1>" in page.text

    rival = lite.http_as(lite.token("submit", league="ttt", player="ada"))
    assert rival.get("/v1/leagues/ttt/snapshots/best/checkpoint").status_code == 403
    assert rival.get("/v1/leagues/ttt/snapshots/ada/checkpoint").status_code == 200
    assert "zoe" not in rival.get("/v1/leagues/ttt/snapshots/zo@1").text

    assert "Retired deep@1" in lite.command("retire", "ttt", "best")
    assert client.snapshot_named("ttt", "best").player in ("ada", "zoe")


def test_jobs_take_best_and_keep_to_the_snapshot_that_it_named(lite, leader):
    client = lite.client
    requests = [
        GateRequest(candidate="ada", against="best", max_pairs=1),
        ExploitRequest(snapshot="best", steps=50, matches=4),
        ReplayRequest(snapshots=("best", "ada")),
    ]
    jobs = [client.start("ttt", request).id for request in requests]
    lite.drain()
    gate, exploit, replay = (client.job(id).result for id in jobs)
    assert gate.against == exploit.target == "deep@1"
    assert leader.id in replay.lineup

    training = client.start("ttt", TrainRequest(player="heir", start="best", steps=50))
    assert lite.api.claim(training.id, "hand").order.start == leader.digest

    rating = client.start("ttt", EvaluateRequest(snapshots=("best", "ada", "random"), matches=999))
    lite.run(rating.id)
    client.retire(leader.id)
    seated = {each.name for each in lite.api.claim(rating.id, "hand").order.snapshots}
    assert seated == {"ada@1", "random"}


def test_a_player_called_best_keeps_its_name(lite, tic_tac_toe):
    lite.league(play={"bots": []}, competition={"baselines": ["best"]})
    with pytest.raises(NotFound, match=r"first learned or uploaded snapshot .* ttt has none"):
        lite.client.snapshot_named("ttt", "best")
    with pytest.raises(BadInput, match="at position 1"):
        lite.client.snapshot_named("ttt", "../best")
    lite.client.submit("ttt", "ada", new_checkpoint(tic_tac_toe, 1))
    lite.drain()
    with lite.database.read() as session:
        assert final_field.baselines(session, leagues.find(session, "ttt"), "player") == {}

    lite.client.submit("ttt", "best", new_checkpoint(tic_tac_toe, 2))
    assert lite.client.snapshot_named("ttt", "best").name == "best@1"
    assert "best@1 is pending" in lite.command("download", "ttt", "best", status=1)
