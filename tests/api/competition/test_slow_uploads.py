"""Uploads that take their time: what they may hold, and what may change meanwhile."""

import select
import socket
from contextlib import ExitStack, suppress
from http.client import HTTPResponse

import pytest
from sqlalchemy import update

from selfplay_api.config import Config
from selfplay_api.http.in_flight import MOST_UPLOADS
from selfplay_api.services.leagues import creation
from selfplay_api.services.operations import files
from selfplay_api.store.tables import SnapshotRow
from selfplay_league.checkpoints.folder import digest_of
from selfplay_league.client import Client
from selfplay_league.core.errors import Unauthorized
from selfplay_league.wire.fleet import TokenRequest
from selfplay_league.wire.leagues import LeagueRequest
from tests.support.service import ADMIN, SMALL, Service
from tests.support.waiting import until

UPLOAD = "POST /v1/leagues/ttt/players/ada/checkpoints"
BODY = b"x" * 90_000
SAVE = f"PUT /v1/files/{digest_of(BODY)}"
ENTRANT = TokenRequest(scope="submit", league="ttt", player="ada")


def begin(service, route, token, length=None, kind="application/octet-stream"):
    """A request, of whose body only the first byte is sent."""
    connection = socket.create_connection(("127.0.0.1", int(service.url.rpartition(":")[2])), 60)
    head = [
        f"{route} HTTP/1.1",
        "Host: x",
        f"Content-Length: {length or len(BODY)}",
        f"Content-Type: {kind}",
        f"Authorization: Bearer {token}",
        "Sec-Fetch-Site: same-origin",
    ]
    connection.sendall("\r\n".join([*head, "", "x"]).encode())
    return connection


def answer(connection):
    with HTTPResponse(connection) as response:
        response.begin()
        return response.status, response.read().decode()


def drafts(service):
    return list(service.storage.blobs.spool.drafts.iterdir())


@pytest.fixture
def impatient(tmp_path):
    with Service(Config(tmp_path, stall_seconds=0.2)) as service:
        yield service


@pytest.mark.parametrize("route", [UPLOAD, SAVE, "POST /v1/leagues", "POST /sign-in"])
def test_a_body_that_stalls_is_dropped_with_its_draft(impatient, route):
    with impatient.database.write() as session:
        creation.create(session, LeagueRequest(name="ttt", **SMALL))
    with begin(impatient, route, ADMIN, length=1000) as connection:
        status, problem = answer(connection)
        assert (status, "stalled for 0.2 seconds" in problem) == (408, True)
        assert connection.recv(1) == b""
    assert drafts(impatient) == []


def test_a_trickle_is_a_stall(impatient):
    def trickle_until_answered():
        with suppress(ConnectionError):  # it may close between our look and our byte
            connection.sendall(b"x")
        return select.select([connection], [], [], 0)[0]

    with begin(impatient, SAVE, ADMIN) as connection:
        until(trickle_until_answered, "the refusal", longest_pause=0.02)
        assert answer(connection)[0] == 408


def test_an_entrant_has_few_uploads_under_way_and_holds_up_nobody_else(lite):
    lite.create()
    secret = lite.client.create_token(ENTRANT).secret
    with ExitStack() as stack:
        first, *_ = (stack.enter_context(begin(lite, UPLOAD, secret)) for _ in range(MOST_UPLOADS))
        until(lambda: len(drafts(lite)) == 2 * MOST_UPLOADS, "a file and a normaliser for each")
        status, problem = answer(stack.enter_context(begin(lite, UPLOAD, secret)))
        assert (status, "4 uploads under way" in problem) == (429, True)
        with Client(lite.url, lite.token("submit", league="ttt", player="bob")) as other:
            assert other.submit("ttt", "bob", b"b").name == "bob@1"

        first.sendall(BODY[1:])
        assert answer(first)[0] == 202
        with Client(lite.url, secret) as entrant:
            assert entrant.submit("ttt", "ada", b"a").name == "ada@2"


def test_past_its_quota_only_what_could_be_a_repeat_is_read(service):
    service.create()
    secret = service.token("submit", league="ttt", player="ada", daily_uploads=1)
    form = "multipart/form-data; boundary=b"
    with Client(service.url, secret) as entrant:
        first = entrant.submit("ttt", "ada", b"weights", normaliser=b"{}")
        for request in ({"length": 8}, {"length": 2**63}, {"kind": form}):
            with begin(service, UPLOAD, secret, **request) as connection:
                status, problem = answer(connection)
            assert (status, "quota" in problem) == (429, True)
        assert entrant.submit("ttt", "ada", b"weights", normaliser=b"{}").id == first.id

        with service.database.write() as session:  # as 0.1.0 left it
            session.execute(update(SnapshotRow).values(upload_bytes=None))
        assert entrant.submit("ttt", "ada", b"weights", normaliser=b"{}").id == first.id


@pytest.mark.parametrize(
    ("route", "asked"),
    [
        (UPLOAD, ENTRANT),
        (SAVE, TokenRequest(scope="worker")),
        ("POST /v1/leagues/ttt/curricula", TokenRequest(scope="admin")),
        ("POST /v1/leagues/table/matches", TokenRequest(scope="admin")),
    ],
    ids=["checkpoint", "file", "curriculum", "import"],
)
def test_a_file_whose_token_was_revoked_on_its_way_is_refused(lite, route, asked):
    lite.create()
    lite.client.create_league(LeagueRequest(name="table"))
    token = lite.client.create_token(asked)
    with begin(lite, route, token.secret) as connection:
        until(lambda: drafts(lite), "the draft")
        lite.client.revoke_token(token.id)
        connection.sendall(BODY[1:])
        status, problem = answer(connection)
    assert (status, "revoked while" in problem) == (401, True)
    assert not lite.storage.blobs.spool.path(digest_of(BODY)).exists()


def test_a_token_revoked_while_its_file_is_stored_makes_no_snapshot(service, monkeypatch):
    service.create()
    token = service.client.create_token(ENTRANT)
    monkeypatch.setattr(files, "store", lambda *_: service.client.revoke_token(token.id))
    with Client(service.url, token.secret) as entrant, pytest.raises(Unauthorized, match="while"):
        entrant.submit("ttt", "ada", b"a")
    assert service.client.snapshots("ttt") == []


def test_the_limit_on_uploads_does_not_bind_a_worker(lite):
    large = b"x" * (lite.storage.config.max_upload_bytes + 1)
    worker = lite.http_as(lite.token("worker"))
    assert worker.put(f"/v1/files/{digest_of(large)}", content=large).status_code == 204
