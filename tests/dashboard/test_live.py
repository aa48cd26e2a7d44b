"""Pages that change while they are open, and pages on a phone, in Chromium."""

import json

import pytest
from playwright.sync_api import expect

from selfplay_league.wire.jobs import TrainRequest
from selfplay_league.wire.work import Heartbeat
from tests.dashboard.chromium import open_signed_in
from tests.dashboard.gestures import return_to_tab, too_wide, wait_for_drawing
from tests.support.service import ADMIN
from tests.support.waiting import until

# They differ only in the middle, so cutting either end would make them alike.
LEARNERS = [f"{'w' * 30}_{each}_{'w' * 30}" for each in "ab"]
LEAGUE = "l" * 64
IS_AT_END = "log => log.scrollTop > 0 && log.scrollHeight - log.scrollTop - log.clientHeight < 2"


@pytest.fixture(scope="module")
def service(shared_service):
    tables = {"rating": {"placement_matches": 2}, "opponents": {"mirror": 0.5}}
    shared_service.league(LEAGUE, public=True, game="openspiel:kuhn_poker", **tables)
    for steps, name in enumerate(LEARNERS, 2):
        shared_service.client.start(LEAGUE, TrainRequest(player=name, steps=150 * steps))
    shared_service.drain()
    shared_service.client.analysis(LEAGUE)
    return shared_service


def test_a_selection_pauses_the_page_which_says_so_and_then_catches_up(page, service):
    page.goto("/")
    pulse = page.locator("#pulse")
    expect(pulse).to_have_text("Live")
    for league, resume in (("first", pulse.click), ("second", page.locator("h1").click)):
        page.locator(".tile table").last.select_text()
        expect(pulse).to_have_text("Paused")
        service.league(league, game=None, public=True)
        assert "@1" in page.evaluate("getSelection().toString()")
        resume()
        expect(pulse).to_have_text("Live")
        expect(page.locator("#leagues")).to_contain_text(league)


def test_a_log_follows_its_end_unless_the_reader_has_scrolled_up(page, service):
    service.league("logs", rating={"placement_matches": 2})
    job = service.client.start("logs", TrainRequest()).id
    attempt = service.api.claim(job, "hand").attempt
    log = page.locator(".log")

    def print_up_to(last):
        text = "".join(f"line {number}\n" for number in range(last + 1))
        service.api.heartbeat(job, Heartbeat(attempt=attempt, log=text), timeout=60)

    print_up_to(100)
    page.clock.install()
    open_signed_in(page, f"/jobs/{job}", ADMIN)
    until(lambda: log.evaluate(IS_AT_END))
    print_up_to(200)
    page.clock.fast_forward("01:00")  # so that the page's own timer rings
    expect(log).to_contain_text("line 200")
    assert log.evaluate(IS_AT_END)

    log.evaluate("log => log.scrollTo(0, 50)")
    print_up_to(300)
    return_to_tab(page)
    expect(log).to_contain_text("line 300")
    assert log.evaluate("log => log.scrollTop") == 50
    service.client.cancel(job)


def test_a_link_signs_in_a_tab_that_is_on_the_sign_in_page(page, service):
    page.goto("/sign-in")
    page.wait_for_load_state("networkidle")
    page.evaluate("link => location.assign(link)", service.command("dashboard").strip())
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def test_two_learners_share_each_chart(page, service):
    open_signed_in(page, f"/leagues/{LEAGUE}/training", ADMIN)
    other = page.get_by_role("navigation", name="Compare").get_by_role("link", name=LEARNERS[1])
    charts = page.locator("[data-chart]")
    other.click()
    expect(other).to_have_attribute("aria-current", "true")
    wait_for_drawing(page, "#metrics canvas")
    series = json.loads(charts.first.get_attribute("data-chart"))["series"]
    assert [(each["name"], each["points"][-1]["x"]) for each in series] == [
        (name, service.named(f"{name}@1", LEAGUE).steps) for name in LEARNERS
    ]
    other.click()
    expect(other).not_to_have_attribute("aria-current", "true")
    assert len(json.loads(charts.first.get_attribute("data-chart"))["series"]) == 1


def test_long_names_are_whole_and_fit_a_phone(page, service):
    snapshot = service.named(f"{LEARNERS[1]}@1", LEAGUE).id
    match = service.client.matches(LEAGUE)[-1].id
    job = next(each.id for each in service.client.jobs(LEAGUE) if each.kind == "train")
    in_league = ["", "/matches", f"/matches/{match}", f"/snapshots/{snapshot}", "/training"]
    paths = [f"/leagues/{LEAGUE}{each}" for each in [*in_league, "/play", "/submit"]]
    open_signed_in(page, "/", ADMIN)
    misfits = {}
    for path in ("/", "/fleet", "/disk", f"/jobs/{job}", *paths):
        page.goto(path)
        for width in (1100, 360):
            page.set_viewport_size({"width": width, "height": 700})
            if found := too_wide(page):
                misfits[path, width] = found
    assert misfits == {}
