import pytest

from selfplay_league.core.errors import BadInput
from selfplay_league.games.game import open_game
from selfplay_league.wire.jobs import EvaluateRequest, TrainRequest
from tests.support import games, unplaced
from tests.support.ledger import assert_ratings_follow_from_matches
from tests.support.networks import new_checkpoint
from tests.support.servers import on_one_database

TAG = {"game": "pettingzoo:mpe2/simple_tag_v4", "options": {"max_cycles": 3}}


@on_one_database
def test_each_role_has_its_own_players_menagerie_and_leaderboard(service, client):
    service.league(**TAG)
    for role in ("agent", "adversary"):
        client.start("ttt", TrainRequest(role=role, steps=24))
        service.drain()
    rating = client.start("ttt", EvaluateRequest(matches=8))
    service.drain()

    ids = {(each.role, each.name): each for each in client.snapshots("ttt")}
    for role in ("agent", "adversary"):
        board = client.leaderboard("ttt", role)
        assert {row.snapshot for row in board} == {
            ids[role, name].id for name in ("main@1", "random")
        }
        assert all(row.matches > 8 for row in board)
    assert ids["agent", "main@1"].frozen_steps > 0  # the adversaries trained against it
    assert ids["adversary", "main@1"].frozen_steps == 0
    assert client.job(rating.id).state == "succeeded"
    with pytest.raises(BadInput, match="has the roles adversary, agent; name one"):
        client.leaderboard("ttt")

    matches = client.matches("ttt")
    role_of = {each.id: each.role for each in ids.values()}
    for first, second in zip(matches[::2], matches[1::2], strict=True):
        assert [role_of[id] for id in first.lineup] == ["adversary"] * 3 + ["agent"]
        assert (first.seed, first.rated) == (second.seed, second.rated)
        assert [s for s in range(4) if first.lineup[s] != second.lineup[s]] == first.rated
    assert_ratings_follow_from_matches(client, "ttt")


@on_one_database
def test_an_upload_must_fit_the_role_that_it_is_posted_to(service, client):
    service.create(**TAG)
    checkpoint = new_checkpoint(open_game(TAG["game"]), role="agent")
    uploads = [
        client.submit("ttt", f"for-{role}", checkpoint, role)
        for role in ("agent", "adversary", None)
    ]
    unplaced.drain(service)
    right, wrong, unnamed = (client.snapshot(each.id) for each in uploads)
    assert right.state == "active"
    assert "reads observation [14], but the role adversary" in wrong.reason
    assert "name one as `role`" in unnamed.reason

    again = client.submit("ttt", "for-None", checkpoint, "agent")
    unplaced.drain(service)
    assert (client.snapshot(again.id).state, client.snapshot(again.id).role) == ("active", "agent")


@on_one_database
def test_a_plugins_bots_are_rated_and_its_metrics_are_kept(service, client):
    service.plugin = games.plugin
    service.league(game="plugin:Relay", plugin="games", play={"metrics": "lifespan"})
    client.start("ttt", TrainRequest(role="blue", steps=60))
    service.drain()
    assert client.leaderboard("ttt", "red")[0].name == "highest"
    assert [seat["lived"] for seat in client.matches("ttt")[0].metrics] == [2, 5, 5, 4]
    assert 4 <= client.metrics("ttt")[0].values["match/lived"] <= 5


@pytest.mark.parametrize(
    "setting", [{"training": {"reward": "nope"}}, {"network": {"module": "nope"}}]
)
def test_a_name_that_the_plugin_lacks_rejects_the_league_at_once(lite, setting):
    lite.plugin = games.plugin
    lite.league(plugin="games", **setting)
    assert "unknown plugin" in lite.client.league("ttt").reason


def test_the_results_of_a_game_with_very_many_seats_fit_in_a_request(lite):
    lite.plugin = games.plugin
    lite.league(game="plugin:Crowd", plugin="games", rating={"placement_matches": 50})
    assert [(row.name, row.matches) for row in lite.client.leaderboard("ttt")] == [
        ("random", 50),
        ("zero", 50),
    ]


def test_a_league_of_several_roles_is_told_to_run_and_each_job_names_its_role(lite, tmp_path):
    (tmp_path / "tag.toml").write_text(f'game = "{TAG["game"]}"')
    with lite.working():
        assert "Next: selfplay run tag" in lite.command("create", tmp_path / "tag.toml")
    started = lite.command("run", "tag", "--detach")
    assert "for main as agent" in started
    assert "for main as adversary" in started
