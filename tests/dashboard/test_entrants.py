"""An entrant's way through the dashboard, in Chromium."""

import re

from playwright.sync_api import expect

from tests.api.competition.test_entrants import FIRST_LEGAL, packed
from tests.dashboard.gestures import work_and_return

MARKUP = "<img src=x onerror=alert(1)>"


def test_an_entrant_joins_uploads_and_finds_out_why_it_forfeits(page, service):
    service.league(submissions={"source": True}, public=True)
    key = service.token("join", league="ttt", max_entrants=2, daily_uploads=3)
    page.goto("/sign-in")
    page.get_by_role("link", name="join with a key").click()
    page.get_by_label("Join key").fill(key)
    page.get_by_label("Name").fill("ada")
    page.get_by_role("button", name="Join").click()
    expect(page.locator("#token")).to_contain_text("spl_")
    page.get_by_role("link", name="Submit an entry").click()

    source = packed(f"print({MARKUP!r})\nassert turn.seats[0] == 0, 'not second'\n{FIRST_LEGAL}")
    expect(page.get_by_role("button", name="Submit")).to_be_enabled()
    page.locator("[name=file]").set_input_files({"name": "a", "mimeType": "", "buffer": source})
    page.get_by_role("button", name="Submit").click()
    expect(page.locator("#allowance")).to_contain_text("2 of 3")
    work_and_return(page, service)
    expect(page.locator(".entry .notice.warning")).to_contain_text("not second")
    expect(page.locator(".stages .warning")).to_contain_text(["Checked", "Placed"])
    expect(page.locator(".entry .badge")).to_have_class("badge warning")
    page.get_by_role("link", name="It has forfeited in 5 matches").click()
    expect(page.locator("#matches tbody tr")).to_have_count(5)
    page.get_by_role("link", name="Clear").click()
    page.get_by_role("link", name="Your forfeits").click()
    expect(page.locator("#matches tbody tr")).to_have_count(5)
    page.get_by_role("link", name=re.compile(r"^#\d")).first.click()
    expect(page.locator(".notice")).to_contain_text("not second")
    page.get_by_role("button", name="Make the replay").click()
    page.get_by_text("A replay is on its way").wait_for()
    work_and_return(page, service)
    expect(page.get_by_role("button", name=re.compile("Play|Pause")).last).to_be_enabled()
    page.locator(".player").wait_for()
    page.get_by_role("link", name="ada@1").click()
    expect(page.locator(".log").first).to_contain_text(MARKUP)

    service.command("token", "revoke", "--league", "ttt")
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("has been revoked")
    expect(page.locator(".log")).to_have_count(0)
    page.get_by_role("button", name="Forget the token").click()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_the_join_page_says_what_is_wrong_and_keeps_what_was_typed(service):
    service.create()
    key = service.token("join", league="ttt", max_entrants=1)
    browser = service.http_as(None)
    own_page = {"Sec-Fetch-Site": "same-origin"}
    for sent, player, status, cause in (
        ("wrong", "ada", 401, "mistyped"),
        (service.token("read"), "ada", 422, "not a join key"),
        (key, MARKUP, 422, "use letters"),
        (key, "random", 409, "is taken"),
    ):
        answer = browser.post("/join", data={"key": sent, "player": player}, headers=own_page)
        assert (answer.status_code, cause in answer.text, sent in answer.text) == (
            status,
            True,
            True,
        )
        assert MARKUP not in answer.text
    assert browser.post("/join", data={"key": key, "player": "ada"}).status_code == 403
