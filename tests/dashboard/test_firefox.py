"""A short run in Firefox, through the dashboard's scripts."""

from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from selfplay_api.dashboard.links import sign_in_link
from selfplay_league.wire.exhibitions import ExhibitionRequest
from selfplay_league.wire.jobs import ReplayRequest, TrainRequest
from tests.dashboard.firefox import firefox
from tests.dashboard.gestures import COLOURS, RETURN_TO_TAB, TOO_WIDE, work_and_rate
from tests.support.networks import new_checkpoint
from tests.support.service import ADMIN
from tests.support.waiting import until


def test_an_admin_signs_in_reads_uploads_watches_and_plays(service, tic_tac_toe, tmp_path):
    service.league(play={"bots": []}, rating={"placement_matches": 2})
    service.client.start("ttt", TrainRequest(steps=200))
    service.drain()
    match = service.client.matches("ttt")[0].id
    service.client.start("ttt", ReplayRequest(match=match))
    exhibition = service.client.start_exhibition("ttt", ExhibitionRequest(against=("random",)))
    work_and_rate(service)
    (tmp_path / "ada").write_bytes(new_checkpoint(tic_tac_toe))

    def find(selector):
        """It waits for the element."""
        return browser.find_element(By.CSS_SELECTOR, selector)

    def call(function, *arguments):
        return browser.execute_script(f"return ({function})(...arguments)", *arguments)

    with firefox() as browser:
        browser.set_window_size(500, 900)
        browser.get(sign_in_link(service.url, ADMIN, "/leagues/ttt"))
        until(lambda: call(COLOURS, find("#analysis canvas")) > 3)
        assert call(TOO_WIDE) == []
        find("#theme").click()
        call("table => getSelection().selectAllChildren(table)", find("#standings table"))
        assert find("#pulse[data-state=Paused]").text == "Paused"

        browser.get(f"{service.url}/leagues/ttt/submit")
        assert find("html").get_attribute("data-theme") == "dark"
        find("[name=player]").send_keys("ada")
        find("[name=file]").send_keys(str(tmp_path / "ada"))
        find("[type=submit]:enabled").click()
        find(".entry")
        work_and_rate(service)
        call(RETURN_TO_TAB)
        assert "Rank" in find(".stages .done:last-child").text

        browser.get(f"{service.url}/leagues/ttt/matches/{match}")
        find(".hole")
        find(".player").send_keys(Keys.END)
        assert len(browser.find_elements(By.CSS_SELECTOR, ".piece")) >= 5

        browser.get(f"{service.url}/leagues/ttt/play/{exhibition.key}")
        ActionChains(browser).click(find("[aria-label='Play b2'] .reach")).perform()
        until(service.claimable, "the move")
        service.drain()
        find(".history li:nth-child(2)")
        assert "b2" in find(".history li").text
