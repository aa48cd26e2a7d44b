"""What people do, in Chromium, against a real league."""

import json
import re

import pytest
from playwright.sync_api import expect

from selfplay_league.wire.jobs import ReplayRequest, TrainRequest
from selfplay_league.wire.leagues import LeagueRequest
from tests.dashboard.chromium import open_signed_in, sign_in
from tests.dashboard.gestures import drop, wait_for_drawing, work_and_return
from tests.support.networks import new_checkpoint
from tests.support.nmmo import TINY
from tests.support.service import ADMIN
from tests.support.waiting import until

MARKUP = "<img src=x onerror=alert(1)>'\"</td>"
FEW_MATCHES = {"play": {"bots": ["mcts-2"]}, "rating": {"placement_matches": 2}}


def test_an_entrant_signs_in_drops_a_file_and_sees_it_placed(page, service, tic_tac_toe):
    service.league(**FEW_MATCHES)
    page.goto("/leagues/ttt/submit")
    sign_in(page, service.token("submit", league="ttt", player="ada"))
    assert page.evaluate("document.cookie") == ""
    expect(page.get_by_role("button", name="Submit")).to_be_enabled()
    drop(page.locator(".drop").first, {"mine.safetensors": new_checkpoint(tic_tac_toe)})
    expect(page.locator(".entry")).to_contain_text(re.compile("ada@1.*Checking", re.DOTALL))
    work_and_return(page, service)
    expect(page.locator(".entry")).to_contain_text(re.compile(r"Rank \d"))

    bad = {"name": "bad.pt", "mimeType": "text/plain", "buffer": b"<b>no weights</b>"}
    page.locator("[name=file]").set_input_files(bad)
    page.get_by_role("button", name="Submit").click()
    expect(page.get_by_role("status")).to_have_text("Uploaded as ada@2.")
    work_and_return(page, service)
    expect(page.locator(".entry .notice")).to_have_text(service.named("ada@2").reason)

    page.get_by_role("link", name="Standings").click()
    page.locator("#standings").get_by_role("link", name="ada@1").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.path().read_bytes() == service.client.checkpoint(
        service.named("ada@1").id
    )


def test_a_printed_link_signs_in_and_a_replay_plays_and_scrubs(page, service):
    service.league("four", game="openspiel:connect_four", **FEW_MATCHES)
    match = service.client.matches("four")[0]
    page.goto(service.command("dashboard").strip())
    page.get_by_role("link", name="four").click()
    page.get_by_role("link", name="Matches").first.click()
    page.get_by_role("link", name=f"#{match.id}", exact=True).click()
    page.get_by_role("button", name="Make the replay").click()
    expect(page.locator("#replay")).to_contain_text("on its way")
    work_and_return(page, service)

    pieces = page.locator(".piece")
    expect(page.locator(".hole")).to_have_count(42)
    expect(pieces).to_have_count(0)
    page.get_by_role("slider").fill("3")
    expect(pieces).to_have_count(3)
    page.keyboard.press("End")
    page.keyboard.press("ArrowLeft")
    expect(pieces).to_have_count(match.steps - 1)
    page.get_by_role("button", name="Play").click()
    expect(pieces).to_have_count(match.steps)


def test_pages_follow_training_and_a_job_can_be_cancelled(page, service):
    training = {"snapshot_every": 200, "copies": 16}
    service.league(opponents={"mirror": 0.5}, training=training, **FEW_MATCHES)
    open_signed_in(page, "/leagues/ttt", ADMIN)
    expect(page.locator("#analysis")).to_contain_text("selfplay train ttt")
    page.locator("#by-name").focus()
    service.client.start("ttt", TrainRequest(steps=400))
    work_and_return(page, service)
    expect(page.locator("#standings")).to_contain_text("main@2")
    expect(page.locator("#by-name")).to_be_focused()
    wait_for_drawing(page, "#analysis canvas")
    page.get_by_label("Switch between light and dark").click()

    page.get_by_role("link", name="Training").click()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    wait_for_drawing(page, "#metrics canvas")
    expect(page.get_by_role("region", name="Frozen seats")).to_contain_text("main@1")

    job = service.client.start("ttt", TrainRequest())
    page.get_by_role("link", name="Fleet").click()
    page.on("dialog", lambda question: question.accept())
    page.get_by_label(f"Cancel job {job.id}").click()
    expect(page.locator(".heading")).to_contain_text("cancelled")
    assert service.client.job(job.id).state == "cancelled"


def test_a_visitor_on_a_phone_reads_names_as_text(page, service):
    service.client.create_league(LeagueRequest(name="club", public=True))
    results = [{MARKUP: 1, "w" * 100: 0}, {"w" * 100: 1, "Zoë": 0}, {MARKUP: 1, "Zoë": 1}]
    service.client.import_results("club", json.dumps(results).encode())
    service.client.analysis("club")
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto("/")
    for link in ("club", MARKUP, "See all", "#1"):
        page.get_by_role("link", name=link, exact=True).first.click()
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("main img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.parametrize(
    "game", [{"game": "nmmo:small", "options": TINY}, {"game": "gymnasium:CartPole-v1"}]
)
def test_a_map_and_a_games_own_frames_are_drawn(page, service, game):
    service.league(network={}, rating={"placement_matches": 2}, **game)
    job = service.client.start("ttt", ReplayRequest(snapshots=("random",)))
    service.drain()
    open_signed_in(page, f"/jobs/{job.id}", service.token("read"))
    wait_for_drawing(page, ".screen canvas")
    canvas = page.locator(".screen canvas")
    first = canvas.evaluate("canvas => canvas.toDataURL()")
    page.locator(".player").press("End")
    expect(page.locator("output")).to_have_text(re.compile(r"^(\d+) / \1$"))
    until(lambda: canvas.evaluate("canvas => canvas.toDataURL()") != first)
    page.goto(f"/leagues/ttt/snapshots/{service.named('random').id}")
    assert page.get_by_role("region", name="Results by task").count() == ("options" in game)
