"""A person's match, in Chromium."""

from playwright.sync_api import expect

from selfplay_league.games.game import open_game
from selfplay_league.wire.exhibitions import ExhibitionRequest
from tests.dashboard.chromium import open_signed_in
from tests.support.networks import new_checkpoint
from tests.support.service import ADMIN


def with_network(service, game, **fields):
    service.league(game=game, play={"bots": []}, rating={"placement_matches": 2}, **fields)
    snapshot = service.client.submit("ttt", "ada", new_checkpoint(open_game(game)))
    service.drain()
    return snapshot.id


def test_an_admin_plays_connect_four_by_mouse_and_keyboard(page, service):
    ada = with_network(service, "openspiel:connect_four")
    open_signed_in(page, f"/leagues/ttt/snapshots/{ada}", ADMIN)
    page.get_by_role("link", name="Play against it").click()
    page.get_by_role("button", name="Play").click()
    status = page.locator("[data-status]")
    expect(status).to_contain_text("Waiting for a worker")
    service.drain()

    page.get_by_role("button", name="Play 4").click()
    expect(page.locator(".piece")).to_have_count(1)  # before any worker has seen the move
    with service.working():
        expect(page.locator(".history li")).to_have_count(2)
        expect(page.locator(".opinion")).to_have_count(0)
        page.get_by_label("Show probabilities and value").check()
        expect(page.locator(".opinion h3")).to_contain_text(["In your seat", "ada@1 played"])
        expect(page.locator(".odds").first).to_contain_text("%")

        page.reload()
        expect(page.locator(".piece")).to_have_count(2)
        page.locator(".target").first.focus()
        page.keyboard.press("ArrowRight")
        page.keyboard.press("Enter")
        expect(page.locator(".history li").nth(2)).to_have_text("player_0: 2")
        while status.text_content() == "Your turn":
            page.keyboard.press("Enter")  # the focus has stayed on the board
            expect(status).not_to_contain_text("ada@1")
            expect(status).not_to_contain_text("Waiting")
        expect(status).to_contain_text("Your score is")
        page.get_by_role("button", name="Play again").click()
        expect(page.locator(".target")).to_have_count(7)
        expect(page.locator(".piece")).to_have_count(0)


def test_a_guest_plays_poker_and_is_sent_the_rivals_odds_only_on_asking(page, service):
    with_network(service, "openspiel:leduc_poker", public=True, exhibitions={"guests": True})
    answers = []
    page.on("response", lambda answer: "/exhibitions/" in answer.url and answers.append(answer))
    page.goto("/leagues/ttt")
    page.get_by_role("link", name="Play", exact=True).click()
    page.get_by_label("Your seat").select_option("player_1")
    with service.working():
        page.get_by_role("button", name="Play").click()
        expect(page.locator(".screen pre")).to_contain_text("Your card: ")
        page.get_by_label("Show probabilities and value").check()
        expect(page.locator(".opinion h3")).to_have_text(["In your seat, it would play"])
        assert {str(answer.json()["opinions"]) for answer in answers} == {"[]"}
        page.get_by_label("Also for the other seats").check()
        expect(page.locator(".opinion h3").last).to_contain_text("ada@1 played")
        page.get_by_role("button", name="Call").click()
        expect(page.locator(".screen pre")).to_contain_text("On the table: ")


def test_the_arrow_keys_move_in_both_directions_of_a_board(page, service):
    service.league(public=True, exhibitions={"guests": True}, rating={"placement_matches": 2})
    match = service.client.start_exhibition("ttt", ExhibitionRequest(against=("random",)))
    service.drain()
    page.goto(f"/leagues/ttt/play/{match.key}")
    page.get_by_role("button", name="Play a1").focus()
    for key, cell in (("Down", "a2"), ("Right", "b2"), ("Down", "b3"), ("Up", "b2")):
        page.keyboard.press(f"Arrow{key}")
        expect(page.get_by_role("button", name=f"Play {cell}")).to_be_focused()


def test_playing_again_keeps_each_seats_snapshot(page, service):
    options = {"players": 3}
    service.league(game="openspiel:kuhn_poker", options=options, rating={"placement_matches": 2})
    game = open_game("openspiel:kuhn_poker", options)
    service.client.submit("ttt", "ada", new_checkpoint(game))
    service.drain()
    match = service.client.start_exhibition("ttt", ExhibitionRequest(against=("ada", "random")))
    open_signed_in(page, f"/leagues/ttt/play/{match.key}", ADMIN)
    with service.working():
        page.get_by_role("button", name="Bet", exact=True).click()
        page.get_by_role("button", name="Play again").click()
        expect(page.get_by_role("button", name="Bet", exact=True)).to_be_enabled()
    expect(page.locator("td .name")).to_have_text(["You", "ada@1", "random"])
