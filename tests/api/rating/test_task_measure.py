"""Neural MMO leagues and finals that go by the weighted task score."""

import json
import re
from statistics import fmean

import pytest

from selfplay_league.core.errors import BadInput
from selfplay_league.core.task_results import Try, task_scores
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.evaluation import task_reports
from selfplay_league.play.forfeits import Forfeit
from selfplay_league.play.loop import PlayedMatch
from selfplay_league.results.final_exports import read_export, recount
from selfplay_league.wire.jobs import EvaluateRequest
from tests.api.competition.cup import Cup
from tests.support.commands import in_process
from tests.support.networks import new_checkpoint
from tests.support.nmmo import TINY
from tests.support.servers import on_one_database

MMO = {"game": "nmmo:small", "options": TINY, "network": {}}


def by_the_formula(scores):
    groups = {task.group for task in scores.tasks.values()}
    return 100 * fmean(
        fmean(task.progress for task in scores.tasks.values() if task.group == group)
        for group in groups
    )


@pytest.mark.parametrize(
    ("server", "mode"), [("sqlite", "pvp"), ("postgres", "pve")], indirect=["server"]
)
def test_a_retuned_league_ranks_the_same_matches_by_their_weighted_scores(service, client, mode):
    service.league("mmo", **MMO, rating={"mode": mode, "placement_matches": 2})
    client.retune("mmo", {"rating": {"measure": "tasks"}})
    other = "pve" if mode == "pvp" else "pvp"
    for request in (EvaluateRequest(matches=2, mode=other), EvaluateRequest(matches=4)):
        client.start("mmo", request)
        service.drain()
        rows = client.leaderboard("mmo")
        assert [(row.name, row.weighted_score) for row in rows] == [
            (each.name, pytest.approx(by_the_formula(each))) for each in client.task_scores("mmo")
        ]
    assert 0 < rows[0].weighted_score - rows[0].weighted_score_low < rows[0].weighted_score_high
    assert service.http.get("/v1/leagues/mmo/leaderboard").json()["measure"] == "tasks"
    assert client.analysis("mmo").measure == "score"
    assert f"{rows[0].weighted_score:.2f}" in service.command("leaderboard", "mmo")
    assert "Its weighted score" in service.http.get("/leagues/mmo?sort=weighted_score").text
    assert "Weighted score" in service.http.get(f"/leagues/mmo/snapshots/{rows[0].snapshot}").text

    client.retune("mmo", {"rating": {"measure": "wins"}})
    assert {row.weighted_score for row in client.leaderboard("mmo")} == {None}


def test_it_is_refused_where_progress_at_tasks_is_not_what_is_rated(lite):
    by_tasks = {"rating": {"measure": "tasks"}}
    lite.create()
    with pytest.raises(BadInput, match="only nmmo:neurips23 and nmmo:small have"):
        lite.client.retune("ttt", by_tasks)
    assert lite.http.get("/leagues/ttt/tasks").status_code == 404
    with pytest.raises(ValueError, match="asks for 'info:lifespan'"):
        lite.create("mmo", **MMO, **by_tasks, play={"score": "info:lifespan"})


def test_a_seat_that_forfeits_loses_its_progress():
    tries = [Try("task", "group", 1.0, True)] * 4
    forfeits = [Forfeit(seats=[0], reason="too slow")]
    match = PlayedMatch(0, Fixture((1, 1, 2, 2), 0), [], [], 0, [], tries, forfeits)
    scores = {id: task_scores(report) for id, report in task_reports([match]).items()}
    assert (scores[1].weighted_score, scores[2].weighted_score) == (50, 100)


def test_a_folder_is_ranked_by_it_too(tmp_path):
    options = "\n".join(f"{key} = {value}" for key, value in TINY.items())
    file = tmp_path / "mmo.toml"
    file.write_text(f'game = "nmmo:small"\nrating.measure = "tasks"\n[options]\n{options}')
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder" / "ada.bin").write_bytes(new_checkpoint(open_game("nmmo:small", TINY)))
    tables = []
    for _ in range(2):  # the second run reads what the first has kept
        said = in_process("rank", tmp_path / "folder", "--game", file, "--matches", 3, "--json")
        tables.append(json.loads(said[said.index("[") : said.rindex("]") + 1]))
    scores = [row["weighted_score"] for row in tables[0]]
    assert scores == sorted(scores, reverse=True)
    assert tables[1] == tables[0]


@on_one_database
def test_a_final_is_decided_by_it_and_pages_show_each_reader_its_share(service, client):
    rating = {"measure": "tasks", "placement_matches": 2}
    league = MMO | {"public": True, "play": {}, "rating": rating}
    cup = Cup(service, ("ada", "bob"), league, matches=6, baselines=["forager"])
    ada = service.http_as(service.token("submit", league="cup", player="ada"))
    stranger = service.http_as(None)

    def shown(http, page):
        table = http.get(f"/leagues/cup/{page}").text.partition('id="by-task"')[2]
        return set(re.findall(r'class="name"[^>]*>([^<]*)<', table)), "TickGE" in table

    assert shown(service.http, "tasks") == ({"ada@1", "bob@1", "forager", "random"}, True)
    assert shown(ada, "tasks") == ({"ada@1"}, True)
    assert stranger.get("/leagues/cup/tasks").status_code == 303

    final = cup.finish()
    first, second = final.items
    assert first.weighted_score >= second.weighted_score
    for row in (*final.items, *final.baselines):
        assert row.weighted_score == pytest.approx(by_the_formula(row.task_scores))
    assert "exploration" in service.command("final", "show", "cup")
    everyone = {"ada@1", "bob@1", "forager"}
    assert shown(ada, "final") == (everyone, True)
    assert shown(stranger, "final") == (everyone, False)
    assert b"TickGE" not in client.export_final("cup")

    altered = cup.export()
    altered["rounds"][0]["tasks"] = {}
    with pytest.raises(BadInput, match="lacks its pair's results by task"):
        recount(read_export(json.dumps(altered).encode(), "the export"))

    client.disqualify("cup", first.player, "a copy")
    revised = cup.finish()
    assert [(row.name, row.weighted_score > 0) for row in revised.items] == [(second.name, True)]
    assert revised.task_names == final.task_names
