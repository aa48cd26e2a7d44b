"""The leaderboard, imports, exports and the gate, through the service."""

import csv
import io
import json
import multiprocessing
import random
import re
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest
from sqlalchemy import event

from selfplay_api import refitter
from selfplay_api.http import freshness
from selfplay_api.services.leagues import leagues
from selfplay_api.services.rating import analyses, exports, fits, imports, ratings, refitting
from selfplay_api.services.rating.fits import Key
from selfplay_api.services.rating.ledger import Ledgers
from selfplay_league.core.errors import BadInput, Conflict, Unavailable
from selfplay_league.ratings.refit import refit
from selfplay_league.wire.jobs import GateRequest, ReplayRequest, TrainRequest
from selfplay_league.wire.leagues import LeagueRequest
from tests.support.ledger import assert_ratings_follow_from_matches
from tests.support.networks import new_checkpoint
from tests.support.waiting import until


def games(*records):
    """From (winner, loser, times)."""
    return [{winner: 1, loser: 0} for winner, loser, times in records for _ in range(times)]


def imported(client, name, matches):
    client.create_league(LeagueRequest(name=name))
    client.import_results(name, json.dumps(matches).encode())
    return {row.name: row for row in client.leaderboard(name)}


def test_imported_results_are_rated_by_the_time_they_are_acknowledged(service):
    http = service.http
    assert http.post("/v1/leagues", json={"name": "club"}).json()["state"] == "ready"
    body = json.dumps(games(("Ada L", "bob", 120), ("bob", "Ada L", 80)))
    assert http.post("/v1/leagues/club/matches", content=body).json()["new"]
    first, second = http.get("/v1/leagues/club/leaderboard").json()["items"]
    assert (first["name"], first["player"], first["matches"]) == ("Ada L", "Ada L", 200)
    assert first["elo"] == pytest.approx(-second["elo"]) == pytest.approx(35.2, abs=0.5)
    assert first["elo_low"] > 0 > second["elo_high"]
    assert first["p_best"] > 0.99
    assert first["mu"] < second["mu"]  # the online rating is swayed by the order
    assert http.get("/v1/leagues/club/analysis").json()["nash"] == {"Ada L": 1, "bob": 0}
    match = service.client.matches("club")[0]
    assert (match.purpose, match.labels, match.seed) == ("imported", [], None)


def test_the_order_of_matches_and_of_files_changes_no_elo(lite):
    client = lite.client
    matches = games(("a", "b", 9), ("b", "c", 7), ("c", "a", 2), ("b", "a", 3))
    whole = imported(client, "whole", matches)
    random.Random(0).shuffle(matches)
    imported(client, "parts", matches[:8])
    client.import_results("parts", json.dumps(matches[8:]).upper().encode())
    assert {row.name: row.elo for row in client.leaderboard("parts")} == pytest.approx(
        {name: row.elo for name, row in whole.items()}
    )


def test_the_same_results_count_once_and_a_broken_file_not_at_all(client):
    before = imported(client, "club", [{"ada": 1.5, "bob": 0}, {"ada": 1, "bob": 2}])
    again = "Season one\r\n\r\nada;bob\r\n1,5;0\r\n1;2\r\n".encode("utf-16")
    assert not client.import_results("club", again).new
    with pytest.raises(BadInput, match="row 3"):
        client.import_results("club", b"ada,carol\n1,0\n1,lots\n")
    assert {row.name: row for row in client.leaderboard("club")} == before


def test_a_file_that_arrives_while_another_is_being_rated_counts_too(lite, monkeypatch):
    imported(lite.client, "club", games(("a", "b", 1)))
    rate = imports.advanced

    def interrupted(*arguments):
        monkeypatch.setattr(imports, "advanced", rate)
        lite.client.import_results("club", b"a,b\n2,0")
        return rate(*arguments)

    monkeypatch.setattr(imports, "advanced", interrupted)
    lite.client.import_results("club", b"a,b\n6,0")
    best = lite.client.leaderboard("club")[0]
    assert (best.matches, best.score) == (3, 3)


def test_a_slow_fit_does_not_replace_a_later_one(lite, monkeypatch):
    imported(lite.client, "club", games(("a", "b", 1)))
    lite.client.analysis("club")  # so that the refitter is idle

    def overtaken(*arguments):
        monkeypatch.setattr(refitting, "refit", refit)
        lite.client.import_results("club", json.dumps(games(("b", "a", 3))).encode())
        monkeypatch.setattr(fits, "behind", lambda *_: [])  # nobody would mend it
        return refit(*arguments)

    monkeypatch.setattr(refitting, "refit", overtaken)
    refitting.refit_role(lite.database, Ledgers(), Key(1, ""), analysing=False)
    with lite.database.read() as session:
        page = ratings.leaderboard(session, leagues.find(session, "club"), "", retired=False)
    assert page.items[0].name == "b"


def test_imported_teammates_are_not_rivals(lite):
    lite.client.create_league(LeagueRequest(name="club"))
    lite.client.import_results("club", b"match,player,team,score\n1,a,x,9\n1,b,x,0\n1,c,y,2")
    assert {row.name: row.caveat for row in lite.client.leaderboard("club")} == {
        "a": "unbeaten",
        "b": "unbeaten",
        "c": "winless",
    }


def test_results_and_games_do_not_mix(lite):
    client = lite.client
    with pytest.raises(Conflict, match="league that has no game"):
        client.import_results(lite.create().name, b'[{"a": 1, "b": 0}]')
    imported(client, "club", games(("a", "b", 1)))
    with pytest.raises(Conflict, match="no game to play"):
        client.start("club", TrainRequest())
    with pytest.raises(Conflict, match="no game to play"):
        client.submit("club", "ada", b"weights")


def test_the_analysis_finds_the_cycle_and_the_better_seat(lite):
    rows = ["match,player,score,seat"]
    for winner, loser in (("rock", "scissors"), ("scissors", "paper"), ("paper", "rock")):
        for game in range(80):
            seats = ("white", "black")[:: 1 if game % 2 else -1]
            upset = game % 8 == 0
            number = len(rows)
            rows += [
                f"{number},{winner},{1 - upset},{seats[0]}",
                f"{number},{loser},{+upset},{seats[1]}",
            ]
    lite.client.create_league(LeagueRequest(name="rps"))
    lite.client.import_results("rps", "\n".join(rows).encode())
    analysis = lite.client.analysis("rps")
    assert analysis.nash == pytest.approx(dict.fromkeys(("rock", "paper", "scissors"), 1 / 3))
    assert analysis.cyclicity > 0.9
    assert analysis.cycles[0].win_rates == [0.875] * 3
    assert max(analysis.seats, key=lambda each: each.elo).seat == "white"
    assert analysis.payoffs.counts == [[0, 80, 80], [80, 0, 80], [80, 80, 0]]
    assert "rock beats (88%) scissors" in lite.command("analyse", "rps")


def test_a_large_leagues_analysis_keeps_to_its_best(lite, monkeypatch):
    monkeypatch.setattr(analyses, "_MOST_ANALYSED", 3)
    monkeypatch.setattr(analyses, "_MOST_IN_TABLE", 2)
    imported(lite.client, "club", games(("d", "c", 3), ("c", "b", 3), ("b", "a", 3)))
    analysis = lite.client.analysis("club")
    assert (list(analysis.nash), analysis.payoffs.names) == (["d", "c", "b"], ["d", "c"])
    assert analysis.payoffs.win_rates == [[None, 1], [0, None]]


def test_roles_are_imported_apart(lite):
    client, head = lite.client, "match,role,player,score\n"
    client.create_league(LeagueRequest(name="tag"))
    client.import_results("tag", f"{head}1,cat,a,1\n1,cat,b,0\n1,mouse,b,5\n1,mouse,a,3".encode())
    assert [client.leaderboard("tag", role)[0].name for role in ("cat", "mouse")] == ["a", "b"]
    with pytest.raises(BadInput, match="name one as `role`"):
        client.leaderboard("tag")
    assert re.findall(r"(?m)^(\w+)\n *rank", lite.command("leaderboard", "tag")) == ["cat", "mouse"]
    rows = json.loads(lite.command("leaderboard", "tag", "--json"))
    assert [f"{row['role']} {row['name']}" for row in rows] == [
        "cat a",
        "cat b",
        "mouse b",
        "mouse a",
    ]
    assert [b"cat" in client.export("tag", "matches", role=r) for r in (None, "mouse")] == [1, 0]
    with pytest.raises(BadInput, match="unknown role 'dog'"):
        client.export("tag", "matches", role="dog")
    with pytest.raises(BadInput, match="the roles cat, mouse"):
        client.import_results("tag", b"a,b\n1,0")


def test_anyone_can_refit_a_public_league_from_its_export(service, client, tic_tac_toe):
    def table(name):
        return {
            r.name: (round(r.elo), round(r.elo_low), r.matches) for r in client.leaderboard(name)
        }

    service.league(public=True, play={"bots": ["mcts-10"]})
    client.submit("ttt", "ada", new_checkpoint(tic_tac_toe))
    client.start("ttt", GateRequest(candidate="ada", against="random", max_pairs=2))
    service.drain()
    ours = table("ttt")
    assert ours["random"][0] == 0 < ours["mcts-10"][0]
    for format in ("csv", "json"):
        export = service.http_as(None).get(f"/v1/leagues/ttt/matches.{format}")
        client.create_league(LeagueRequest(name=format))
        client.import_results(format, export.content)
        assert table(format) == ours
        assert service.named("ada@1").digest in export.text
        assert "gate" in export.text


def test_reading_on_from_a_match_does_not_go_through_the_whole_league(lite, monkeypatch):
    imported(lite.client, "club", games(("a", "b", 1000)))
    lite.client.analysis("club")  # so that the refitter is idle
    monkeypatch.setattr(exports, "_PAGE", 5)
    ledgers, steps = Ledgers(), []
    ledgers.caught_up(lite.database, Key(1, ""), 0)
    with lite.database.read() as session:
        league = leagues.find(session, "club")

    @event.listens_for(lite.database.engine, "checkout")
    def count_sqlites_steps(connection, *_):
        connection.set_progress_handler(lambda: steps.append(1), 1)

    assert len(ledgers.caught_up(lite.database, Key(1, ""), 0).entries) == 2000
    with lite.database.read() as session:
        export = exports.Export(league.id, 0, None, "csv")
        exported = list(islice(exports.exported(session, export, 0, 1000), 7))
    assert [each.match for each in exported] == [1, 2, 3, 4, 5, 6, 7]
    page = lite.http.get("/v1/leagues/club/matches?limit=2&cursor=500").json()
    assert ([each["id"] for each in page["items"]], page["next"]) == ([501, 502], "502")
    assert 0 < len(steps) < 2000


def test_names_stay_text_in_an_exported_leaderboard(lite):
    imported(lite.client, "club", games(("=1+1", "@bob", 2)))
    rows = list(csv.DictReader(io.StringIO(lite.client.export("club", "leaderboard").decode())))
    assert [row["name"] for row in rows] == ["'=1+1", "'@bob"]
    assert [row["caveat"] for row in rows] == ["unbeaten", "winless"]
    assert lite.http_as(None).get("/v1/leagues/club/leaderboard.csv").status_code == 401


def test_a_retired_snapshot_gives_up_its_rank_and_its_chance(lite):
    rows = imported(lite.client, "club", games(("a", "b", 30), ("b", "c", 30), ("c", "a", 1)))
    lite.client.retire(rows["a"].snapshot)
    best = lite.client.leaderboard("club")[0]
    assert (best.name, best.elo, best.rank_high) == ("b", rows["b"].elo, 1)
    assert best.p_best > 0.9 > rows["b"].p_best


def test_a_large_league_is_imported_and_fitted_in_processes_that_may_die(lite, monkeypatch):
    matches, others = games(("a", "b", 3), ("b", "a", 1)), set(multiprocessing.active_children())
    small = imported(lite.client, "small", matches)
    monkeypatch.setattr(fits, "LARGE_SEATS", 0)
    monkeypatch.setattr(imports, "read_results", None)  # in this process
    monkeypatch.setattr(refitting, "refit", None)
    lite.client.create_league(LeagueRequest(name="large"))

    with ThreadPoolExecutor(1) as sender:
        sent = sender.submit(lite.client.import_results, "large", b"a,b\n1,0")
        until(lambda: set(multiprocessing.active_children()) - others).pop().kill()
        with pytest.raises(Unavailable, match="was killed"):
            sent.result()
    with pytest.raises(BadInput, match="row 2"):
        lite.client.import_results("large", b"a,b\n1,lots")
    lite.client.import_results("large", json.dumps(matches).encode())
    assert lite.client.leaderboard("large")[0].elo == small["a"].elo != 0


def test_fits_catch_up_unasked_but_rest_unless_a_request_waits(lite, monkeypatch):
    def state():
        with lite.database.read() as session:
            return fits.state(session, Key(1, ""))

    rows = imported(lite.client, "club", games(("a", "b", 1), ("b", "c", 1), ("c", "d", 1)))
    # The first fit may be stored before the refitter has chosen its rest.
    monkeypatch.setattr(refitter, "_rest", lambda _: 3600 * (state().fitted >= 2))
    lite.client.retire(rows["a"].snapshot)
    until(lambda: state().fitted == 2)
    lite.client.retire(rows["b"].snapshot)
    imported(lite.client, "other", games(("a", "b", 1)))  # so the refitter has looked since
    assert state()[:2] == (3, 2)
    assert lite.client.analysis("club").nash.keys() == {"c", "d"}


def test_an_export_never_gives_a_fit_that_is_behind(lite, monkeypatch):
    rows = imported(lite.client, "club", games(("a", "b", 1)))
    monkeypatch.setattr(fits, "behind", lambda *_: [])  # the refitter is busy
    monkeypatch.setattr(freshness, "_WAIT_SECONDS", {"long": 0, "strict": 0})
    assert lite.client.import_results("club", b"a,b\n0,1").new
    assert lite.client.leaderboard("club")[0].elo == rows["a"].elo
    with pytest.raises(Unavailable, match="are being rated"):
        lite.client.export("club", "leaderboard")


def test_the_gate_stops_early_and_leaves_the_ratings_alone(lite):
    client = lite.client
    lite.league()
    before = client.leaderboard("ttt")
    jobs = [
        client.start("ttt", GateRequest(candidate=one, against=other, elo1=100, seed=0, **more))
        for one, other, more in (
            ("mcts-100", "random", {}),
            ("random", "mcts-100", {}),
            ("mcts-100", "random", {"max_pairs": 2}),
        )
    ]
    lite.drain()
    passed, failed, capped = (client.job(job.id).result for job in jobs)
    assert (passed.verdict, failed.verdict, capped.verdict) == ("pass", "fail", "undecided")
    assert passed.pass_at <= passed.llr < passed.pass_at + 0.3
    assert max(passed.pairs, failed.pairs) < 20
    assert client.leaderboard("ttt") == before
    assert {match.purpose for match in client.matches("ttt")} == {"rated", "gate"}
    assert_ratings_follow_from_matches(client, "ttt")


def test_the_gates_exit_status_is_its_verdict(lite, tic_tac_toe, tmp_path):
    lite.league()
    (tmp_path / "new.safetensors").write_bytes(new_checkpoint(tic_tac_toe))
    (tmp_path / "junk").write_text("<html>")
    easy = ("--elo1", 300, "--seed", 0)
    with lite.working():
        assert "pass: mcts-100" in lite.command("gate", "mcts-100", "--against", "random", *easy)
        lite.command("gate", tmp_path / "new.safetensors", "--against", "mcts-100", *easy, status=1)
        lite.command("gate", "candidate", "--against", "random", "--max-pairs", 1, status=2)
        assert "was rejected" in lite.command(
            "gate", tmp_path / "junk", "--against", "random", status=3
        )
    assert "did you mean 'random'" in lite.command("gate", "x", "--against", "randon", status=3)
    lite.command("gate", "random", status=3)


def test_a_match_on_record_is_confirmed_or_the_reason_is_given(lite, tic_tac_toe):
    client = lite.client
    lite.league(play={"bots": []})
    client.submit("ttt", "ada", new_checkpoint(tic_tac_toe))
    lite.drain()
    match = client.matches("ttt")[-1]
    assert list(match.digests.values()) == [lite.named("ada@1").digest]
    with lite.working():
        assert "Confirmed" in lite.command("replay", match.id)

    job = client.start("ttt", ReplayRequest(match=match.id))
    report = lite.perform(lite.api.claim(job.id, "hand"))
    other = report.outcome.results[0].model_copy(update={"scores": [7, 7]})
    outcome = report.outcome.model_copy(update={"results": [other], "device": "cuda"})
    lite.api.finish(job.id, report.model_copy(update={"outcome": outcome}))
    result = client.job(job.id).result
    assert result.confirmed is False
    assert "played on cpu, and now on cuda" in result.reason
