"""Importing results as a user does: saying what columns mean, previews, refusals and exports."""

import csv
import io
import json

import pytest
from sqlalchemy import update

from selfplay_api.store.tables import FitRow, ImportRow, PlayerRow, RoundRow
from selfplay_league.core.errors import BadInput, Conflict
from selfplay_league.results.meanings import ColumnMeanings
from selfplay_league.wire.leagues import LeagueRequest
from tests.league.results.test_repeats import FIRST_RELEASE
from tests.support.results import FILES, sample


@pytest.fixture
def club(lite):
    lite.client.create_league(LeagueRequest(name="club"))
    return lite.client


def test_the_command_says_how_it_read_a_file_and_a_preview_stores_nothing(lite):
    arguments = ("import", "club", FILES / "football.csv", "--scores", "FTHG,FTAG")
    previewed = lite.command(*arguments, "--preview")
    assert "players: HomeTeam, AwayTeam; date: Date; scores: FTHG, FTAG" in previewed
    assert "The first match: Ash 2, Birch 0" in previewed
    assert "Columns that were not read: FTR" in previewed
    assert lite.client.leagues() == []
    assert "Created club" in lite.command(*arguments)
    assert [row.score for row in lite.client.leaderboard("club")] == [2, 0]
    [answer] = json.loads(lite.command(*arguments, "--preview", "--json"))
    assert (answer["new"], answer["layout"]) == (False, "sides")


def test_the_route_takes_the_columns_as_query_parameters(lite, club):
    path, file = "/v1/leagues/club/matches", sample("doubles.csv")
    said = {"teams": "player1+player2,player3+player4", "scores": ["score1", "score2"]}
    assert "--teams" in lite.http.post(path, content=file).text
    assert lite.http.post(path, content=file, params=said | {"team": "x"}).status_code == 422
    typed = f"{path}/preview?teams={said['teams']}&scores=score1,score2"
    assert lite.http.post(typed, content=file).json()["players"] == 4
    assert club.matches("club") == []
    assert lite.http.post(path, content=file, params=said).json()["new"]
    assert {row.name: row.caveat for row in club.leaderboard("club")} == {
        "ash": "unbeaten",
        "birch": "unbeaten",
        "cedar": "winless",
        "elm": "winless",
    }


def test_scores_keep_their_size_where_the_lower_is_better(club):
    club.import_results("club", b"ada,bob\n70,74.5", ColumnMeanings(lower_is_better=True))
    assert [(row.name, row.score) for row in club.leaderboard("club")] == [
        ("ada", -70),
        ("bob", -74.5),
    ]


def test_a_preview_refuses_what_the_import_would(lite, club):
    club.import_results("club", b"a,b\n1,0")
    with pytest.raises(BadInput, match="have no roles"):
        club.preview_import("club", b"role,a,b\ncat,1,0")
    with pytest.raises(Conflict, match="league that has no game"):
        club.preview_import(lite.create().name, b"a,b\n1,0")


def test_a_refused_import_stores_nothing(lite, tmp_path):
    (tmp_path / "roles.csv").write_text("role,a,b\ncat,1,0")
    sound = FILES / "ids.csv"
    for files in (
        [FILES / "blank_role.csv"],
        [sound, FILES / "steps.csv"],
        [sound, tmp_path / "roles.csv"],
    ):
        assert files[-1].name in lite.command("import", "club", *files, status=1)
        assert lite.client.leagues() == []
    lite.command("import", "club", tmp_path / "roles.csv")
    with pytest.raises(BadInput, match="'role' cell is empty"):
        lite.client.import_results("club", sample("blank_role.csv"))
    assert len(lite.client.matches("club")) == 1


def test_files_that_have_too_many_players_only_together_store_nothing(lite, tmp_path, monkeypatch):
    monkeypatch.setattr("selfplay_league.results.roster.MOST_PLAYERS", 5)
    for name, players in {"a": "ada,bob", "b": "cy,dee", "c": "eve,fay", "d": "ADA,CY,eve"}.items():
        scores = ",".join(["1", "0", "0"][: players.count(",") + 1])
        (tmp_path / name).write_text(f"{players}\n{scores}")

    def command(names, status):
        return lite.command("import", "club", *(tmp_path / name for name in names), status=status)

    assert "c: with this file the league would have over 5 players" in command("abc", 1)
    assert lite.client.leagues() == []
    command("a", 0)
    assert "over 5 players" in command("bc", 1)
    assert len(lite.client.matches("club")) == 1
    command("bd", 0)  # other spellings are no other players
    assert len(lite.client.snapshots("club")) == 5


def test_the_route_refuses_only_parameters_that_look_like_its_options(lite, club):
    def send(name):
        return lite.http.post("/v1/leagues/club/matches", content=b"a,b\n1,0", params={name: "1"})

    mistyped = ("score", "playres", "Winner", "lower-is-better", "agian", "ignore[]")
    for name in mistyped:
        assert "did you mean" in send(name).json()["detail"]
    for name in ("higher_is_better", "preview"):
        assert send(name).status_code == 422
    assert club.matches("club") == []
    for name in ("format", "_", "source", "batch", "created", "country", "role", "filename"):
        assert send(name).status_code == 200, name


def test_a_league_that_was_left_with_a_blank_role_still_opens(lite, club):
    club.import_results("club", b"white,black,result,role\nash,birch,1-0,blitz\nelm,fir,0-1,x")
    with lite.database.write() as session:
        for table in (PlayerRow, RoundRow, FitRow):
            session.execute(update(table).filter_by(role="x").values(role=""))
    assert "fir" in lite.http.get("/").text
    assert "no role" in lite.http.get("/leagues/club").text
    assert [club.leaderboard("club", role)[0].name for role in (None, "blitz")] == ["fir", "ash"]
    assert club.import_results("club", b"role,ash,birch\nblitz,0,1").new


def test_the_third_of_april_is_no_repeat_of_the_fourth_of_march(club):
    march, april = (f"date,A,B\n2024-{day},1,0".encode() for day in ("03-04", "04-03"))
    assert [club.import_results("club", file).new for file in (march, april, march)] == [1, 1, 0]


def test_a_file_that_the_first_release_imported_is_a_repeat(lite, club):
    march = "date,A,B\n2024-03-04,1,0"
    first = club.import_results("club", march.encode())
    with lite.database.write() as session:
        session.execute(update(ImportRow).values(key=FIRST_RELEASE[march][0]))
    repeat = club.import_results("club", march.encode())
    assert (repeat.id, repeat.new) == (first.id, False)
    april = b"date,A,B\n2024-04-03,1,0"
    assert "--again" in club.import_results("club", april).notes[-1]
    assert [club.import_results("club", april, again=True).new for _ in range(2)] == [True, False]


@pytest.mark.parametrize("format", ["csv", "json"])
def test_dates_and_labels_come_out_in_an_export_that_reads_back(service, format):
    def kept(league):
        return [(match.date, match.label) for match in client.matches(league)]

    client = service.client
    for name in ("club", "copy"):
        client.create_league(LeagueRequest(name=name))
    client.import_results("club", b"match,date,A,B\n7,2024-03-04,1,0\n=final,4/3/24,0,1\n,,1,0")
    assert kept("club") == [("2024-03-04", "7"), ("4/3/24", "=final"), (None, None)]
    export = client.export("club", "matches", format)
    assert client.import_results("copy", export).ignored == []
    assert kept("copy") == kept("club")
    if format == "csv":
        rows = list(csv.DictReader(io.StringIO(export.decode())))[::2]
        cells = [(row["date"], row["label"]) for row in rows]
        assert cells == [("2024-03-04", "7"), ("'4/3/24", "'=final"), ("", "")]


def test_a_file_is_rated_with_no_server(lite):
    shown = lite.command("rate", FILES / "placement.csv", "--lower-is-better")
    assert "the scores were negated" in shown
    assert shown.rindex("Ash Placement") < shown.rindex("Birch Placement")
    assert lite.client.leagues() == []
