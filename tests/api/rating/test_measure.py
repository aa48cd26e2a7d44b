"""Leagues that rank by the size of the score, on two exact policies for Kuhn poker."""

import csv
import io
import json
import shutil
from pathlib import Path

import pytest

from selfplay_league.core.errors import BadInput
from selfplay_league.results.rating import rate_results
from selfplay_league.wire.jobs import EvaluateRequest, GateRequest, TrainRequest
from selfplay_league.wire.leagues import LeagueRequest
from tests.support.commands import in_process

POKER = Path(__file__).parents[2] / "support" / "poker"
KUHN = "openspiel:kuhn_poker"
# Ada wins three matches in four by 1, and loses the fourth by 7.
RESULTS = "\n".join(["ada,bob", *["1,0", "1,0", "1,0", "0,7"] * 100]).encode()


def names(rows):
    return [row.name for row in rows]


def test_the_equilibrium_leads_and_the_one_that_always_bets_fails_the_gate(lite):
    client = lite.client
    client.create_league(LeagueRequest(name="kuhn", game=KUHN, rating={"placement_matches": 2}))
    for name in ("always_bets", "equilibrium"):
        client.submit("kuhn", name, (POKER / f"{name}.safetensors").read_bytes())
    lite.drain()
    players = ["always_bets", "equilibrium", "random"]
    client.start("kuhn", EvaluateRequest(matches=1500, snapshots=players, seed=0))
    gate = GateRequest(candidate="equilibrium", against="always_bets", elo0=-30, elo1=30)
    passing = client.start("kuhn", gate)
    lite.drain()

    best, bully, *_ = client.leaderboard("kuhn")
    assert names([best, bully]) == ["equilibrium@1", "always_bets@1"]
    assert best.p_best > 0.95
    assert bully.elo > best.elo + 50
    assert client.analysis("kuhn").nash["equilibrium@1"] == pytest.approx(1)
    assert client.job(passing.id).result.verdict == "pass"
    with lite.working():
        said = lite.command(
            "gate", "always_bets", "--against", "equilibrium", "--elo0", -30, "--elo1", 30, status=1
        )
    assert "a margin of -0." in said

    client.retune("kuhn", {"rating": {"measure": "wins"}})
    assert client.leaderboard("kuhn")[0].name == "always_bets@1"
    assert client.disagreement("kuhn").by_score == "equilibrium@1"


def test_a_learners_snapshot_is_gated_by_its_score(lite):
    training = {"snapshot_every": 200, "copies": 16, "snapshot_rule": "gate"}
    lite.league(game=KUHN, training=training, gate={"elo0": 300, "elo1": 400})
    lite.client.start("ttt", TrainRequest(steps=400, seed=0))
    lite.drain()
    assert "did not pass the gate: a margin of" in lite.named("main@2").reason


def test_imported_results_are_ranked_by_either_measure_and_the_other_is_named(service, client):
    client.create_league(LeagueRequest(name="club", public=True))
    client.import_results("club", RESULTS)
    for measure, order in (("wins", ["ada", "bob"]), ("score", ["bob", "ada"])) * 2:
        client.retune("club", {"rating": {"measure": measure}})
        rows = client.leaderboard("club")
        assert names(rows) == order
        assert (rows[0].rank_high, rows[0].p_best) == (1, 1)
        assert rows[0].margin == (pytest.approx(0.5) if measure == "score" else None)

        page = service.http_as(None).get("/v1/leagues/club/leaderboard").json()
        assert page["measure"] == client.analysis("club").measure == measure
        note = page["disagreement"]
        assert (note["by_wins"], note["by_score"]) == ("ada", "bob")
        assert note["message"] in service.command("leaderboard", "club")
        assert note["message"] in service.command("analyse", "club")
        assert client.analysis("club").nash[order[0]] == pytest.approx(1)
        exported = csv.DictReader(io.StringIO(client.export("club", "leaderboard").decode()))
        assert [row["name"] for row in exported] == order


def test_the_dashboard_shows_margins_and_the_disagreement(lite):
    lite.client.create_league(LeagueRequest(name="club", public=True, rating={"measure": "score"}))
    lite.client.import_results("club", RESULTS)
    lite.client.analysis("club")
    page = lite.http_as(None).get("/leagues/club?sort=margin").text
    assert "ada leads by wins" in page
    assert "Its margin" in page
    assert 'class="h10" title="1 a match, winning 25% of 400 against ada"' in page


def test_only_new_leagues_of_stakes_default_to_score(lite):
    def measure(**fields):
        return LeagueRequest(name="any", **fields).rating.measure

    assert measure(game=KUHN) == measure(game="pettingzoo:classic/texas_holdem_v4") == "score"
    assert measure(game=KUHN, preset="psro", rating={"contenders": 2}) == "score"
    assert measure(game="openspiel:connect_four") == measure() == "wins"

    as_the_first_release_sends_it = LeagueRequest(name="old", game=KUHN).model_dump(mode="json")
    del as_the_first_release_sends_it["rating"]["measure"]
    lite.client.create_league(LeagueRequest.model_validate(as_the_first_release_sends_it))
    retuned = lite.client.retune("old", {"preset": "psro", "rating": {"contenders": 3}})
    assert retuned.settings.rating.measure == "wins"
    assert lite.client.retune("old", {}, replace=True).settings.rating.measure == "wins"


def test_a_file_is_rated_or_imported_by_the_measure_that_is_asked_for(lite, tmp_path):
    assert names(rate_results(RESULTS)) == ["ada", "bob"]
    assert names(rate_results(RESULTS, measure="score")) == ["bob", "ada"]
    with pytest.raises(BadInput, match="did you mean 'score'"):
        rate_results(RESULTS, measure="scores")

    file = tmp_path / "club.csv"
    file.write_bytes(RESULTS)
    said = in_process("rate", file, "--measure", "score")
    assert "1  bob      0.5" in said
    assert "ada leads by wins" in said
    lite.command("import", "club", file, "--measure", "score")
    assert names(lite.client.leaderboard("club")) == ["bob", "ada"]
    refused = lite.command("import", "club", file, "--measure", "wins", status=1)
    assert "selfplay retune club rating.measure=wins" in refused


def test_a_folder_is_ranked_by_either_measure_from_the_same_matches(tmp_path):
    shutil.copytree(POKER, tmp_path / "poker")
    rank = ("rank", tmp_path / "poker", "--game", KUHN, "--matches", 1200)
    assert "equilibrium by the size of the score" in in_process(*rank)
    for flags, first in (((), "equilibrium"), (("--measure", "wins"), "always_bets")):
        said = in_process(*rank, *flags, "--json")
        assert "Played 0 new" in said
        assert json.loads(said[said.index("[") : said.rindex("]") + 1])[0]["name"] == first
