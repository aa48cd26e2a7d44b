"""Finding matches, and what their rows say. No browser is needed."""

import html
import re

import pytest

from selfplay_api.dashboard.queries import match_search
from selfplay_league.games.game import open_game
from selfplay_league.wire.jobs import TrainRequest
from selfplay_league.wire.leagues import LeagueRequest
from tests.api.leagues.test_roles import TAG
from tests.support.networks import new_checkpoint

# Each match's round, and its scores. In the last round, each has a match to itself.
CLUB = [
    (1, {"ada": 1, "bob": 0}),
    (2, {"ada": 0, "bob": 1}),
    (3, {"ada": 1, "cy": 1}),
    (4, {"bob": 1, "cy": 0}),
    (5, {"p1": 3, "p2": 4, "p3": 5, "bob": 1, "ada": 2, "p4": 6, "cy": 7}),
    (6, {"ada": 5}),
    (6, {"cy": 7}),
]


@pytest.fixture(scope="module")
def service(shared_service):
    rows = [
        f"{round},{number},{player},{score}"
        for number, (round, scores) in enumerate(CLUB, 1)
        for player, score in scores.items()
    ]
    shared_service.client.create_league(LeagueRequest(name="club"))
    shared_service.client.import_results(
        "club", "\n".join(["round,match,player,score", *rows]).encode()
    )
    shared_service.league(public=True, rating={"placement_matches": 2})
    return shared_service


def rows_of(page):
    """By each match's id, the words in its row."""
    rows = re.findall(r"<tr>\s*<td><a[^>]*>#(\d+)(.*?)</tr>", page, re.DOTALL)
    return {int(id): words(row) for id, row in rows}


def words(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def club_page(service, snapshot="", opponent="", **filters):
    """With blanks, as the form sends them."""
    named = {"snapshot": snapshot, "opponent": opponent}
    query = {key: name and service.named(name, "club").id for key, name in named.items()}
    answer = service.http.get("/leagues/club/matches", params={"result": ""} | query | filters)
    return answer.raise_for_status().text


@pytest.mark.parametrize(
    ("filters", "ids"),
    [
        ({}, [7, 6, 5, 4, 3, 2, 1]),
        ({"snapshot": "ada", "result": "lost"}, [6, 5, 2]),
        ({"snapshot": "ada", "result": "won"}, [1]),
        ({"snapshot": "ada", "result": "tied"}, [3]),
        ({"snapshot": "ada", "result": "forfeited"}, []),
        ({"snapshot": "ada", "opponent": "bob"}, [5, 2, 1]),
        ({"snapshot": "ada", "opponent": "bob", "result": "won"}, [5, 1]),
        ({"snapshot": "cy", "opponent": "ada"}, [7, 5, 3]),
        ({"opponent": "bob"}, [5, 4, 2, 1]),
        ({"purpose": "gate"}, []),
    ],
)
def test_matches_are_filtered_by_snapshot_opponent_result_and_purpose(service, filters, ids):
    assert list(rows_of(club_page(service, **filters))) == ids


def test_a_long_search_goes_on_where_the_last_page_ended(service, monkeypatch):
    for name, value in {"PAGE": 1, "_AT_ONCE": 2, "MOST_SEARCHED": 2}.items():
        monkeypatch.setattr(match_search, name, value)
    for result, ids in {"won": [1], "lost": [6, 5, 2]}.items():
        pages = [club_page(service, "ada", result=result)]
        while older := re.search(r'href="([^"]*)" rel="next"', pages[-1]):
            pages.append(service.http.get(html.unescape(older[1])).text)
        assert [id for page in pages for id in rows_of(page)] == ids


def test_a_result_with_no_snapshot_is_not_passed_over_in_silence(service):
    assert "Choose the snapshot that lost them" in club_page(service, result="lost")


def test_the_winner_comes_first_and_the_snapshot_that_was_asked_for_is_never_cut(service):
    assert rows_of(club_page(service))[5].startswith("cy 7 p4 6 p3 5 p2 4 and 3 more")
    assert rows_of(club_page(service, "bob"))[5].startswith("cy 7 p4 6 p3 5 p2 4 bob 1 and 2 more")
    assert "Score cy 7 p4 6" in words(service.http.get("/leagues/club/matches/5").text)


def test_an_exploits_links_lead_to_its_matches(service):
    with service.working():
        printed = service.command(
            "exploit", "random", "--league", "ttt", "--steps", 100, "--matches", 4
        )
    job = next(each for each in service.client.jobs("ttt") if each.kind == "exploit")
    links = re.findall(rf"{service.url}\S+", printed)
    assert len(links) == len(job.result.replays) > 0
    for link, id in zip(links, job.result.replays, strict=True):
        assert f"<h1>Match {id}</h1>" in service.http.get(link, follow_redirects=True).text
    page = service.http.get(f"/jobs/{job.id}").text
    [to_all] = re.findall(r'href="([^"]*/matches\?[^"]*)"', page)
    by_purpose = rows_of(service.http.get("/leagues/ttt/matches?purpose=exploit").text)
    assert list(rows_of(service.http.get(to_all).text)) == list(by_purpose)
    assert len(by_purpose) == job.result.matches


def test_a_snapshot_that_a_visitor_may_not_open_is_no_link(service, tic_tac_toe):
    service.client.submit("ttt", "secret", new_checkpoint(tic_tac_toe), candidate=True)
    service.drain()
    link = f'/snapshots/{service.named("secret@1").id}"'
    match = service.client.matches("ttt")[-1].id
    for path in ("/leagues/ttt/matches", f"/leagues/ttt/matches/{match}"):
        assert link in service.http.get(path).text
        assert link not in service.http_as(None).get(path).text


def test_in_a_game_of_several_roles_rows_and_jobs_name_theirs(service):
    service.league("tag", **TAG, network={"hidden": [8]}, rating={"placement_matches": 2})
    game = open_game(TAG["game"], TAG["options"])
    service.client.submit("tag", "ada", new_checkpoint(game, role="adversary"), role="adversary")
    service.client.start("tag", TrainRequest(steps=50, role="agent"))
    service.drain()
    job = service.client.start("tag", TrainRequest(role="agent")).id
    match = service.client.matches("tag")[0].id
    expected = {
        "/": ["ada@1 as adversary"],
        "/fleet": [f"train {job} main as agent"],
        f"/jobs/{job}": ["main as agent"],
        "/leagues/tag": ["train main as agent"],
        "/leagues/tag/matches": ["random as adversary", "random as agent"],
        f"/leagues/tag/matches/{match}": ["random as agent"],
        "/leagues/tag/training": ["Training of main as agent", "as adversary"],
        "/leagues/tag/submit": ["ada@1 as adversary"],
    }
    for path, phrases in expected.items():
        text = words(service.http.get(path).text)
        assert [each for each in phrases if each not in text] == [], path
    service.client.cancel(job)
    assert 'class="role"' not in service.http.get("/leagues/ttt/matches").text
