import re

import pytest
from fastapi.routing import iter_route_contexts
from sqlalchemy import select

from selfplay_api.config import Config
from selfplay_api.http.access import Allow
from selfplay_api.http.bodies import MOST_JSON_BYTES
from selfplay_api.services.operations import files
from selfplay_api.store.tables import SnapshotRow, TokenRow
from selfplay_league.checkpoints.folder import digest_of
from selfplay_league.client import Client
from selfplay_league.core.errors import BadInput, Conflict, Throttled
from selfplay_league.wire.fleet import TokenRequest
from tests.support.networks import new_checkpoint
from tests.support.servers import on_one_database
from tests.support.service import ADMIN, Service


def declared(app, documented=True):
    """Each route's method, path and `Allow` dependencies: the API's, or else the dashboard's."""
    for route in iter_route_contexts(app.routes):
        if getattr(route, "dependant", None) and route.include_in_schema == documented:
            own = route.dependant.dependencies
            calls = [each.call for parent in own for each in (parent, *parent.dependencies)]
            for method in route.methods:
                yield method, route.path_format, [call for call in calls if isinstance(call, Allow)]


def example_of(path):
    values = {"league": "ttt", "player": "ada", "format": "csv"}
    return re.sub(r"{(\w+)}", lambda found: values.get(found[1], "1"), path)


def test_every_route_declares_its_scopes_and_refuses_all_others(lite):
    lite.create()
    callers = {scope: lite.http_as(lite.token(scope)) for scope in ("worker", "read")}
    callers["submit"] = lite.http_as(lite.token("submit", league="ttt", player="ada"))
    callers["gate"] = lite.http_as(lite.token("gate", league="ttt", player="ada"))
    callers["join"] = lite.http_as(lite.token("join", league="ttt", max_entrants=1))
    anonymous, stranger = lite.http_as(None), lite.http_as("unknown")
    routes = list(declared(lite.app))
    assert len(routes) == sum(map(len, lite.app.openapi()["paths"].values()))
    for method, path, allows in routes:
        assert len(allows) == 1, f"{method} {path} must declare its scopes once"
        if path in ("/healthz", "/readyz"):
            assert anonymous.get(path).status_code == 200
            continue
        url = example_of(path)
        assert anonymous.request(method, url).status_code == 401, path
        assert stranger.request(method, url, content=b"{").status_code == 401, path
        for scope, http in callers.items():
            refused = http.request(method, url).status_code == 403
            assert refused == (scope not in allows[0].scopes), (scope, method, path)
        assert method == "GET" or "read" not in allows[0].scopes or "/exhibitions" in path


def test_every_route_that_takes_json_bounds_it(lite):
    lite.create()
    routes = [
        each for each in iter_route_contexts(lite.app.routes) if getattr(each, "body_field", None)
    ]
    assert routes
    for route in routes:
        [method] = route.methods
        url = example_of(route.path_format)
        assert lite.http.request(method, url, json="x" * MOST_JSON_BYTES).status_code == 413, url


def test_tokens_are_stored_hashed_and_can_be_revoked(service, client):
    token = client.create_token(TokenRequest(scope="read", label="dashboard"))
    with service.database.read() as session:
        stored = str(session.execute(select(TokenRow.__table__)).all())
    assert "dashboard" in stored
    assert token.secret not in stored
    assert ADMIN not in stored
    http = service.http_as(token.secret)
    assert http.get("/v1/leagues").status_code == 200
    assert client.revoke_token(token.id).revoked_at
    assert http.get("/v1/leagues").status_code == 401
    with pytest.raises(Conflict, match="the last admin token"):
        client.revoke_token(1)


@on_one_database
def test_an_entrant_never_gets_anothers_weights(service, client, tic_tac_toe):
    service.league("other")
    service.league(public=True)
    rival = client.submit("ttt", "bob", new_checkpoint(tic_tac_toe, 1)).id
    namesake = client.submit("other", "ada", new_checkpoint(tic_tac_toe, 2)).id
    http = service.http_as(service.token("submit", league="ttt", player="ada"))
    post = "/v1/leagues/{}/players/{}/checkpoints".format
    own = http.post(post("ttt", "ada"), content=new_checkpoint(tic_tac_toe)).json()["id"]
    service.drain()

    assert http.get(f"/v1/snapshots/{own}/checkpoint").content == new_checkpoint(tic_tac_toe)
    assert [item["id"] for item in http.get("/v1/leagues/ttt/snapshots").json()["items"]] == [own]
    refused = [
        http.get(f"/v1/snapshots/{rival}"),
        http.get(f"/v1/snapshots/{rival}/checkpoint"),
        http.get(f"/v1/snapshots/{namesake}/checkpoint"),
        http.get(f"/v1/files/{client.snapshot(rival).digest}"),
        http.get("/v1/leagues/other/leaderboard"),
        http.post(post("ttt", "bob"), content=b"x"),
        http.post(post("other", "ada"), content=b"x"),
        service.http_as(service.token("read")).get(f"/v1/snapshots/{rival}/checkpoint"),
    ]
    assert [answer.status_code for answer in refused] == [403] * 8


def test_a_public_league_shows_its_leaderboard_and_nothing_else(service, client):
    service.league()
    anonymous = service.http_as(None)

    def statuses():
        paths = ("ttt/leaderboard", "ttt/snapshots", "ttt", "nowhere/leaderboard")
        return [anonymous.get(f"/v1/leagues/{path}").status_code for path in paths]

    assert statuses() == [401] * 4
    client.publish("ttt")
    assert statuses() == [200, 401, 401, 401]
    client.publish("ttt", False)
    assert statuses() == [401] * 4


def test_a_submit_token_has_a_daily_quota_that_a_repeated_file_does_not_use(service):
    service.create()
    secret = service.token("submit", league="ttt", player="ada", daily_uploads=2)
    with Client(service.url, secret) as entrant:
        names = [entrant.submit("ttt", "ada", file).name for file in (b"a", b"a", b"b")]
        assert names == ["ada@1", "ada@1", "ada@2"]
        with pytest.raises(Throttled, match=r"2 uploads a day is used; .* in 24\.0 hours"):
            entrant.submit("ttt", "ada", b"c")
        assert entrant.submit("ttt", "ada", b"b").name == "ada@2"
        assert not service.storage.blobs.spool.path(digest_of(b"c")).exists()
        service.age(SnapshotRow.created_at, 86_401)
        assert entrant.submit("ttt", "ada", b"c").name == "ada@3"


def test_two_uploads_at_once_do_not_share_the_last_of_a_quota(lite, monkeypatch):
    def overtaken(storage, draft):
        monkeypatch.undo()
        assert entrant.submit("ttt", "ada", b"second").name == "ada@1"
        files.store(storage, draft)

    lite.create()
    secret = lite.token("submit", league="ttt", player="ada", daily_uploads=1)
    monkeypatch.setattr(files, "store", overtaken)
    with Client(lite.url, secret) as entrant, pytest.raises(Throttled):
        entrant.submit("ttt", "ada", b"first")
    assert len(lite.client.snapshots("ttt")) == 1


def test_only_a_submit_token_is_bound_to_a_player(lite):
    for body in ({"scope": "submit"}, {"scope": "read", "player": "ada"}):
        answer = lite.http.post("/v1/tokens", json=body)
        assert (answer.status_code, "submit token" in answer.text) == (422, True)
    with pytest.raises(BadInput, match="copy it again"):
        Client(lite.url, "tok\u200ben")


def test_past_the_request_rate_a_caller_gets_429_but_others_and_workers_do_not(tmp_path):
    with Service(Config(tmp_path, requests_per_minute=5)) as service:
        reader, worker = (service.http_as(service.token(scope)) for scope in ("read", "worker"))
        answers = [reader.get("/v1/leagues") for _ in range(6)]
        assert [answer.status_code for answer in answers] == [200] * 5 + [429]
        assert 1 <= int(answers[-1].headers["retry-after"]) <= 60
        assert service.http.get("/v1/leagues").status_code == 200
        guesses = [service.http_as(f"guess{n}").get("/v1/leagues").status_code for n in range(6)]
        assert guesses == [401] * 5 + [429]
        assert {worker.delete("/v1/workers/w").status_code for _ in range(10)} == {204}
