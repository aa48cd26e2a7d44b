"""What pages say when something is wrong, or is about to be undone. No browser is needed."""

import html
import re
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import text

from selfplay_api.config import Config
from selfplay_api.services.jobs import registry
from selfplay_api.services.jobs.kind import Kind
from selfplay_api.services.leagues import snapshots
from selfplay_league.wire.jobs import TrainRequest
from tests.support.networks import new_checkpoint
from tests.support.service import ADMIN, Service


@pytest.fixture(scope="module")
def service(shared_service):
    shared_service.league(public=True, rating={"placement_matches": 2})
    return shared_service


def tiles(http):
    page = http.get("/").raise_for_status().text
    return dict(re.findall(r"<h2><a[^>]*>(\w+)(.*?)</section>", page, re.DOTALL))


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_a_league_that_cannot_be_read_is_marked_and_hides_no_other(request, tmp_path, database):
    url = None if database == "sqlite" else request.getfixturevalue("postgres").new_database()
    with Service(Config(tmp_path, url)) as service:
        for name in ("sound", "broken"):
            service.create(name)
            service.client.start(name, TrainRequest())
        with service.database.write() as session:
            session.execute(text("UPDATE leagues SET settings = '[1]' WHERE name = 'broken'"))
        marked = {name: "cannot be read" in tile for name, tile in tiles(service.http).items()}
        assert marked == {"broken": True, "sound": False}
        fleet = service.http.get("/fleet").text
        assert (fleet.count(">unreadable<"), fleet.count(">sound<")) == (2, 2)
        assert ">broken<" in service.http.get("/disk").text
        own = service.http.get("/leagues/broken")
        assert (own.status_code, "See the leagues" in own.text) == (500, True)


def test_an_unknown_address_gives_people_a_page_and_programs_a_problem(service):
    for path in ("/nothing", "/leagues/ttt/nothing", "/leagues/nothing", "/static/nothing"):
        answer = service.http.get(path)
        assert (answer.status_code, "See the leagues" in answer.text) == (404, True), path
    answer = service.http.get("/sign-out")
    assert (answer.status_code, answer.headers["allow"]) == (405, "POST")
    assert "See the leagues" in answer.text
    for answer in (service.http.get("/v1/nothing"), service.http.post("/nothing")):
        assert answer.json()["status"] == 404


def test_the_page_for_an_unknown_address_knows_who_is_signed_in(service):
    browser = service.http_as(None)
    assert "Sign in" in browser.get("/nothing").text
    browser.post("/sign-in", data={"token": ADMIN}, headers={"Sec-Fetch-Site": "same-origin"})
    answer = browser.get("/nothing")
    assert answer.status_code == 404
    assert "Sign out" in answer.text
    assert 'href="/fleet"' in answer.text


def test_the_final_page_promises_no_time_that_is_not_there(service):
    deadline = datetime.now(UTC) + timedelta(days=2, hours=18, minutes=50)
    service.league("cup", competition={"deadline": deadline}, play={"bots": []})
    assert "2 d 18 h" in service.http.get("/leagues/cup/final").text


def test_the_question_before_cancelling_says_what_then_happens(service):
    def cancel(league):
        [job] = [each.id for each in service.client.jobs(league) if each.open]
        [question] = re.findall('data-confirm="(.*?)"', service.http.get(f"/jobs/{job}").text)
        service.http.post(f"/jobs/{job}/cancel")
        return html.unescape(question)

    upload = service.client.submit("ttt", "ada", b"weights")
    assert "The upload is rejected" in cancel("ttt")
    assert service.client.snapshot(upload.id).state == "rejected"
    assert service.client.submit("ttt", "ada", b"weights").state == "pending"
    cancel("ttt")

    service.create("new")
    assert "The league is rejected" in cancel("new")
    assert service.client.league("new").state == "rejected"


def test_every_kind_of_job_has_its_own_words_for_being_cancelled():
    kinds = registry.by_name().values()
    assert [kind.name for kind in kinds if kind.if_cancelled is Kind.if_cancelled] == []


def test_an_entry_that_is_set_aside_is_marked_and_only_its_owner_reads_why(service, tic_tac_toe):
    entry = service.client.submit("ttt", "bob", new_checkpoint(tic_tac_toe))
    service.drain()
    visitor = service.http_as(None)
    assert "set aside" not in visitor.get("/leagues/ttt").text
    with service.database.write() as session:
        snapshots.set_aside(snapshots.find(session, entry.id), "its-fault")
    page = visitor.get("/leagues/ttt").text
    assert re.findall(r">([^<]*)</a> <span[^>]*>set aside<", page) == ["bob@1"]
    assert "its-fault" not in page
    owner = service.http_as(service.token("submit", league="ttt", player="bob"))
    assert "its-fault" in owner.get("/leagues/ttt/submit").text
