"""How a snapshot plays is part of it, and its weights can be entered another way."""

import pytest
import torch

from selfplay_league.checkpoints.checkpoint import read_checkpoint
from selfplay_league.checkpoints.uploads.options import UploadOptions
from selfplay_league.core.errors import BadInput, NotFound
from selfplay_league.games.game import open_game
from selfplay_league.wire.jobs import ReplayRequest
from tests.support import unplaced
from tests.support.networks import new_checkpoint


@pytest.fixture
def original(lite, tic_tac_toe):
    unplaced.league(lite, rating={"placement_matches": 2}, submissions={"simulations": 50})
    lite.client.submit("ttt", "ada", new_checkpoint(tic_tac_toe))
    unplaced.drain(lite)
    return lite.named("ada@1")


def test_the_same_weights_stand_on_the_table_and_the_dashboard_in_both_ways(lite, original):
    with lite.working():
        said = lite.command("variant", "ttt", "ada@1", "search-8")
    assert "ada-search-8@1 is active" in said
    lite.drain()
    variant = lite.named("ada-search-8@1")
    assert (variant.plays, variant.parent) == ("search-8", original.id)

    sampling, _ = read_checkpoint(lite.client.checkpoint(original.id))
    searching, _ = read_checkpoint(lite.client.checkpoint(variant.id))
    assert (sampling.plays, searching.plays) == ("sampling", "search-8")
    torch.testing.assert_close(searching.state_dict(), sampling.state_dict(), rtol=0, atol=0)

    ways = {row.name: row.plays for row in lite.client.leaderboard("ttt") if row.matches}
    assert ways.items() >= {"ada@1": None, "ada-search-8@1": "search-8"}.items()
    assert "  search-8  " in lite.command("leaderboard", "ttt")
    assert ">search-8</small>" in lite.http.get("/leagues/ttt").text
    assert "plays by search-8" in lite.http.get(f"/leagues/ttt/snapshots/{variant.id}").text


def test_a_searching_snapshots_match_is_replayed_to_the_same_end(lite, original):
    variant = lite.client.enter_variant(original.id, "search-8")
    lite.drain()
    played = [match for match in lite.client.matches("ttt") if variant.id in match.lineup]
    assert len(played) >= 4
    for match in played:
        job = lite.client.start("ttt", ReplayRequest(match=match.id))
        lite.drain()
        assert lite.client.job(job.id).result.scores == match.scores


def test_asking_twice_gives_one_variant_and_the_way_back_gives_the_same_bytes(lite, original):
    greedy = lite.client.enter_variant(original.id, "greedy", "bob")
    assert lite.client.enter_variant(original.id, "greedy", "bob").id == greedy.id
    unplaced.drain(lite)
    back = lite.client.enter_variant(greedy.id, "sampling")
    unplaced.drain(lite)
    assert lite.client.snapshot(back.id).digest == original.digest


def test_a_download_keeps_its_way_when_it_is_submitted_again(lite, original, tmp_path):
    greedy = lite.client.enter_variant(original.id, "greedy")
    unplaced.drain(lite)
    for player, form in {"bob": [], "cy": ["--state-dict"]}.items():
        lite.command("download", "ttt", greedy.name, "-o", tmp_path / player, *form)
        again = lite.client.submit("ttt", player, tmp_path / player)
        unplaced.drain(lite)
        assert lite.client.snapshot(again.id).digest == lite.client.snapshot(greedy.id).digest


def test_an_upload_names_its_way_within_the_leagues_limit(lite, original, tic_tac_toe):
    for plays in ("search-50", "search-51"):
        options = UploadOptions(plays=plays)
        lite.client.submit("ttt", "bob", new_checkpoint(tic_tac_toe), options=options)
    unplaced.drain(lite)
    assert (lite.named("bob@1").plays, lite.named("bob@1").notes) == ("search-50", [])
    assert "submissions.simulations allows at most 50" in lite.named("bob@2").reason


def test_a_way_that_cannot_be_is_refused_with_the_reason(lite, original):
    reasons = {
        "sampling": "plays by `sampling` already",
        "search-51": "allows at most 50",
        "search-0": "with N simulations from 1 to 10000",
        "best": "and not by 'best'",
    }
    for plays, reason in reasons.items():
        with pytest.raises(BadInput, match=reason):
            lite.client.enter_variant(original.id, plays)


def test_a_bot_has_no_weights_and_a_game_of_hidden_cards_no_search(lite):
    unplaced.league(lite, game="openspiel:kuhn_poker", rating={"placement_matches": 2})
    checkpoint = new_checkpoint(open_game("openspiel:kuhn_poker"))
    ada = lite.client.submit("ttt", "ada", checkpoint)
    lite.client.submit("ttt", "bob", checkpoint, options=UploadOptions(plays="search-8"))
    unplaced.drain(lite)
    assert "hides information" in lite.named("bob@1").reason
    with pytest.raises(BadInput, match="hides information"):
        lite.client.enter_variant(ada.id, "search-8")
    with pytest.raises(NotFound, match="is a bot"):
        lite.client.enter_variant(lite.named("random").id, "greedy")
