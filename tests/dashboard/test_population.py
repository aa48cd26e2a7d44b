"""The population's page, in Chromium."""

import json

from playwright.sync_api import expect

from tests.dashboard.chromium import open_signed_in
from tests.dashboard.gestures import return_to_tab, too_wide, wait_for_drawing
from tests.support.population import RATE, drain, start
from tests.support.service import ADMIN


def test_the_page_follows_copies_and_draws_each_settings_history(page, service):
    start(service, steps=50)
    first = service.client.population("ttt")[1].values[RATE]
    open_signed_in(page, "/leagues/ttt", ADMIN)
    page.get_by_role("link", name="Population").click()
    expect(page.get_by_role("region", name="Members")).to_contain_text("Its own start")
    drain(service)
    return_to_tab(page)

    b = service.client.population("ttt")[1]
    row = page.get_by_role("region", name="Members").get_by_role("row").last
    expect(row).to_contain_text("a@1")
    expect(row).to_contain_text(str(b.values[RATE]))
    expect(page.locator(".descent .copy")).to_contain_text("b copied a@1")
    assert page.locator(".descent .span.c0").count() == 2  # a's own, and b's from the copy on
    expect(page.get_by_role("region", name="Changes")).to_contain_text("Copied a@1")
    wait_for_drawing(page, "#descent canvas")
    chart = json.loads(page.locator("[data-chart]").get_attribute("data-chart"))
    at = b.lineage[-1].steps
    drawn = [(point["x"], point["y"]) for point in chart["series"][1]["points"]]
    assert drawn == [(0, first), (at, first), (at, b.values[RATE]), (b.steps, b.values[RATE])]

    page.set_viewport_size({"width": 360, "height": 700})
    page.reload()
    assert too_wide(page) == []
    tabs = page.get_by_role("navigation", name="League").get_by_role("link").all()
    one_line = page.get_by_role("link", name="Leagues").bounding_box()["height"]
    assert max(tab.bounding_box()["height"] for tab in tabs) < 1.6 * one_line
