import re

import pytest
from sqlalchemy import select

from selfplay_api.services.operations import tickets
from selfplay_api.services.operations.tickets import SECONDS
from selfplay_api.store.tables import TicketRow
from selfplay_league.wire.fleet import TokenRequest
from tests.support.service import ADMIN

OWN_PAGE = {"Sec-Fetch-Site": "same-origin"}


def sign_in(service, **fields):
    browser = service.http_as(None)
    return browser, browser.post("/sign-in", data=fields, headers=OWN_PAGE)


def test_the_cookie_is_hidden_from_scripts_and_has_its_tokens_scope_and_life(service):
    token = service.client.create_token(TokenRequest(scope="read"))
    browser, answer = sign_in(service, token=f" {token.secret}\n", next="/fleet")
    assert answer.headers["location"] == "/fleet"
    assert {"HttpOnly", "SameSite=lax"} <= set(answer.headers["set-cookie"].split("; "))
    assert browser.get("/v1/leagues").status_code == 200
    assert browser.post("/v1/leagues", json={"name": "a"}, headers=OWN_PAGE).status_code == 403

    service.create(public=True)
    service.client.revoke_token(token.id)
    assert browser.get("/fleet").headers["location"] == "/sign-in?next=%2Ffleet"
    assert browser.get("/leagues/ttt").status_code == 200


def test_a_cookie_writes_only_from_our_own_pages(service):
    browser, _ = sign_in(service, token=ADMIN)
    others = [
        {},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site", "Origin": service.url},
    ]
    for headers in others:
        for path in ("/v1/leagues", "/jobs/1/cancel", "/sign-in", "/sign-out"):
            assert browser.post(path, json={"name": "a"}, headers=headers).status_code == 403
    for name, headers in {"a": OWN_PAGE, "b": {"Origin": service.url}}.items():
        assert browser.post("/v1/leagues", json={"name": name}, headers=headers).status_code == 201
    browser.post("/sign-out", headers=OWN_PAGE)
    assert browser.get("/v1/leagues").status_code == 401


def test_signing_in_refuses_bad_tokens_and_leads_to_no_other_site(service):
    for token in ("", "wrong", service.token("worker"), "x" * 9000):
        _, answer = sign_in(service, token=token)
        assert answer.is_client_error
        assert "set-cookie" not in answer.headers
    for next in ("//127.0.0.1:1", "/\\127.0.0.1:1", "http://127.0.0.1:1", "/\t/127.0.0.1:1"):
        assert sign_in(service, token=ADMIN, next=next)[1].headers["location"] == "/"


def test_a_link_holds_no_token_and_works_once(service):
    link = service.command("dashboard")
    assert ADMIN not in link
    [ticket] = re.findall(rf"^{service.url}/sign-in#ticket=(\S+)$", link)
    browser, _ = sign_in(service, ticket=ticket)
    assert browser.get("/v1/tokens").status_code == 200
    assert sign_in(service, ticket=ticket)[1].status_code == 401
    assert browser.post("/sign-in/tickets", headers=OWN_PAGE).status_code == 403


def new_ticket(http):
    return http.post("/sign-in/tickets").json()["ticket"]


@pytest.mark.parametrize(("age", "status"), [(SECONDS / 2, 303), (SECONDS, 401)])
def test_a_ticket_runs_out(service, age, status):
    ticket = new_ticket(service.http)
    service.age(TicketRow.expires_at, age)
    assert sign_in(service, ticket=ticket)[1].status_code == status


def test_the_database_holds_neither_a_ticket_nor_its_token(service):
    ticket = new_ticket(service.http)
    with service.database.read() as session:
        stored = repr(session.execute(select(TicketRow.__table__)).one())
    assert ticket not in stored
    assert ADMIN not in stored


def test_a_token_that_asks_for_many_tickets_loses_only_its_own(service, monkeypatch):
    monkeypatch.setattr(tickets, "MOST_PER_TOKEN", 2)
    asked = [new_ticket(service.http)]
    greedy = service.http_as(service.token("read"))
    for _ in range(3):
        service.age(TicketRow.expires_at, 1)
        asked.append(new_ticket(greedy))
    assert [sign_in(service, ticket=each)[1].status_code for each in asked] == [303, 401, 303, 303]
