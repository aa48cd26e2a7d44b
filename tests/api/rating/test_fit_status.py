"""A fit that is late, or that fails, says so beside the leaderboard."""

import json

import pytest

from selfplay_api import refitter
from selfplay_api.http import freshness
from selfplay_api.services.rating import analyses, fit_status, fits, refitting
from selfplay_api.services.rating.fits import Key
from selfplay_league.core.errors import Unavailable
from selfplay_league.core.leaderboard import FitStatus
from selfplay_league.ratings.refit import refit
from selfplay_league.wire.leagues import LeagueRequest
from tests.api.rating.dying_fit import killed_in_the_first_league
from tests.support.waiting import until


def create(client, name, results=b"a,b\n1,0"):
    client.create_league(LeagueRequest(name=name, public=True))
    client.import_results(name, results)


def assert_shown_everywhere(service, message):
    stranger = service.http_as(None)
    assert message in service.command("leaderboard", "club")
    assert message in stranger.get("/leagues/club").text
    page = stranger.get("/v1/leagues/club/leaderboard").json()
    assert page["fit"]["message"] == message


def test_a_failed_fit_says_why_stops_no_other_and_heals(service, client, monkeypatch):
    def short_of_memory(entries, *arguments):
        if len(entries) > 2:
            raise MemoryError
        return refit(entries, *arguments)

    create(client, "club")
    before = client.leaderboard("club")[0].elo
    assert client.fit_status("club") == FitStatus()
    monkeypatch.setattr(refitter, "_RETRY_SECONDS", 0.05)
    monkeypatch.setattr(refitter, "_MOST_RETRY_SECONDS", 0.2)
    monkeypatch.setattr(refitting, "refit", short_of_memory)
    client.import_results("club", b"a,b\n0,1")

    status = client.fit_status("club")
    assert (status.state, status.failure) == ("failed", "the server ran out of memory")
    assert status.behind_since
    assert_shown_everywhere(service, status.message)
    assert client.leaderboard("club")[0].elo == before
    with pytest.raises(Unavailable, match="could not be rated: the server ran out of memory"):
        client.export("club", "leaderboard")
    create(client, "other")
    assert client.leaderboard("other")[0].elo == before

    monkeypatch.setattr(refitting, "refit", refit)
    until(lambda: client.fit_status("club") == FitStatus())
    assert client.leaderboard("club")[0].elo == 0


def test_a_fit_whose_process_is_killed_says_so_and_the_next_league_is_fitted(lite, monkeypatch):
    monkeypatch.setattr(fits, "is_large", lambda *_: True)
    monkeypatch.setattr(refitter, "_refit_in_pool", killed_in_the_first_league)
    create(lite.client, "club")
    create(lite.client, "other")
    assert "was killed" in until(lambda: lite.client.fit_status("club").failure)
    until(lambda: lite.client.fit_status("other") == FitStatus())
    assert lite.client.leaderboard("other")[0].elo > 0


def test_a_failed_analysis_leaves_the_ratings_current(lite, monkeypatch):
    def singular(*_):
        raise ValueError("the table is singular\nand more")

    monkeypatch.setattr(analyses, "analyse_solution", singular)
    create(lite.client, "club")
    assert lite.client.analysis("club").nash == {}
    status = lite.client.fit_status("club")
    assert (status.state, status.failure) == ("current", "ValueError: the table is singular")
    assert "The analysis is out of date" in status.message
    assert lite.client.leaderboard("club")[0].elo > 0


def test_a_fit_that_is_long_behind_is_stale(lite, monkeypatch):
    create(lite.client, "club")
    lite.client.analysis("club")  # so that the refitter is idle
    monkeypatch.setattr(fits, "behind", lambda *_: [])  # and now busy elsewhere
    monkeypatch.setattr(freshness, "_WAIT_SECONDS", {"short": 0, "long": 0})
    monkeypatch.setattr(fit_status, "STALE_SECONDS", 3600)
    lite.client.import_results("club", b"a,b\n0,1")
    first = lite.client.fit_status("club")
    assert (first.state, first.message) == ("updating", None)

    monkeypatch.setattr(fit_status, "STALE_SECONDS", -1)
    lite.client.import_results("club", json.dumps([{"a": 0, "b": 2}]).encode())
    status = lite.client.fit_status("club")
    assert (status.state, status.behind_since) == ("stale", first.behind_since)
    assert_shown_everywhere(lite, status.message)


def test_a_league_that_keeps_failing_is_tried_less_and_less_often(lite):
    def failing(*_):
        raise MemoryError

    loop = refitter._RefitLoop(lite.database, lambda: True, failing, large=False)
    key = Key(1, "")
    rests = []
    for _ in range(7):
        loop._refit_and_rest(key, analysing=True)
        rests.append(loop._retry_seconds[key])
    assert rests == [20, 40, 80, 160, 300, 300, 300]
