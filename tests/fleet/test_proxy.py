"""The API behind nginx, with the configuration that we ship."""

import re
import socket
import ssl
from contextlib import ExitStack

import httpx
import pytest
from playwright.sync_api import expect

from selfplay_api.app import create_app
from selfplay_api.config import Config
from selfplay_api.dashboard.links import sign_in_link
from selfplay_api.store.storage import Storage
from selfplay_league.checkpoints.folder import DigestFolder
from selfplay_league.client import Client
from selfplay_league.core.errors import BadInput, TooLarge, Unavailable
from selfplay_league.wire.jobs import TrainRequest
from selfplay_league.wire.leagues import LeagueRequest
from selfplay_workers.api import WorkerApi
from tests.dashboard.chromium import chromium
from tests.support.certificates import new_certificate
from tests.support.fleet import Fleet
from tests.support.networks import new_checkpoint
from tests.support.servers import ROOT, Nginx, TlsRedis
from tests.support.service import ADMIN, SMALL, Service

SHIPPED = (ROOT / "deploy/nginx.conf").read_text()
OWN_PAGE = {"Sec-Fetch-Site": "same-origin"}
UPLOAD = "/v1/leagues/ttt/players/ada/checkpoints"
MOST_BYTES = 1_500_000  # more than nginx takes by default, and less than the learner below


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    certificate = new_certificate(tmp_path_factory.mktemp("tls"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SSL_CERT_FILE", str(certificate.authority))
        yield certificate


def nginx(certificate, api_url, site=SHIPPED):
    """Only the ports and the certificate's folder are changed."""
    site = site.replace("127.0.0.1:8000", api_url.removeprefix("http://"))
    return Nginx(site.replace("/etc/selfplay", str(certificate.file.parent)))


@pytest.fixture(scope="module")
def fleet(tmp_path_factory, certificate, postgres):
    """It has trained a league, with its worker and its client on the far side of the proxy."""
    settings = {
        "SELFPLAY_DATABASE_URL": postgres.new_database(),
        "SELFPLAY_PATH_PREFIX": "/selfplay",
        "SELFPLAY_MAX_UPLOAD_BYTES": str(MOST_BYTES),
    }
    folder = tmp_path_factory.mktemp("fleet")
    redis = TlsRedis(certificate)
    with ExitStack() as stack:
        fleet = Fleet(folder, workers=0, processes=1, lease=30, redis=redis, **settings)
        stack.enter_context(fleet)
        proxy = stack.enter_context(nginx(certificate, fleet.url))
        fleet.direct_url = fleet.url
        fleet.url = f"https://127.0.0.1:{proxy.port}/selfplay"
        fleet.client = stack.enter_context(Client(fleet.url, ADMIN))
        fleet.start_worker("far")
        wide = {"network": {"hidden": [512, 512], "channels": [4]}, "public": True}
        fleet.client.create_league(LeagueRequest(name="ttt", **SMALL | wide))
        fleet.job = fleet.client.wait(fleet.client.start("ttt", TrainRequest(steps=200)).id)
        fleet.await_quiet()
        yield fleet


@pytest.fixture
def http(fleet, certificate):
    trusted = ssl.create_default_context(cafile=certificate.authority)
    with httpx.Client(base_url=fleet.url, verify=trusted, trust_env=False, timeout=60) as http:
        yield http


def test_a_worker_saves_a_learner_that_is_larger_than_any_upload_may_be(fleet):
    assert fleet.job.state == "succeeded"
    stored = (fleet.folder / "selfplay-data/files").iterdir()
    assert max(file.stat().st_size for file in stored) > MOST_BYTES


def test_the_api_and_not_the_proxy_judges_an_upload(fleet, http):
    learned = next(each for each in fleet.client.snapshots("ttt") if each.name == "main@1")
    checkpoint = fleet.client.checkpoint(learned.id)
    assert 2**20 < len(checkpoint) < MOST_BYTES
    upload = fleet.client.submit("ttt", "guest", checkpoint)
    fleet.await_quiet()
    assert fleet.client.snapshot(upload.id).digest == learned.digest

    with pytest.raises(TooLarge, match="limit is 1,500,000 bytes"):
        fleet.client.submit("ttt", "guest", bytes(MOST_BYTES + 1))
    assert http.post(UPLOAD, content=checkpoint).status_code == 401
    assert "no name may have a slash" in http.get("/v1/leagues/a%2Fb/jobs").text


def test_the_proxy_bounds_a_strangers_open_requests_and_not_a_tokens(fleet, certificate):
    trusted = ssl.create_default_context(cafile=certificate.authority)
    unfinished = b"POST /selfplay/v1/leagues HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n{"
    with ExitStack() as stack:
        proxy = stack.enter_context(nginx(certificate, fleet.direct_url))
        url = f"https://127.0.0.1:{proxy.port}/selfplay/healthz"
        http = stack.enter_context(httpx.Client(verify=trusted, trust_env=False, timeout=60))
        for _ in range(64):
            plain = socket.create_connection(("127.0.0.1", proxy.port))
            held = stack.enter_context(trusted.wrap_socket(plain, server_hostname="127.0.0.1"))
            held.sendall(unfinished)
        assert http.get(url).status_code == 429
        assert http.get(url, headers={"Authorization": f"Bearer {ADMIN}"}).status_code == 200


def test_a_client_that_does_not_know_the_authority_is_told_how_to_name_it(fleet, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    with Client(fleet.url, ADMIN) as client, pytest.raises(Unavailable, match="SSL_CERT_FILE"):
        client.leagues()
    monkeypatch.setenv("SSL_CERT_FILE", str(fleet.folder / "missing"))
    with pytest.raises(BadInput, match="SSL_CERT_FILE"):
        Client(fleet.url, ADMIN)


def test_no_address_on_any_page_leaves_the_prefix(fleet, http):
    assert http.get("/fleet").headers["location"] == "/selfplay/sign-in?next=%2Fselfplay%2Ffleet"
    answer = http.post("/sign-in", data={"token": ADMIN, "next": "/other"}, headers=OWN_PAGE)
    assert answer.headers["location"] == "/selfplay/other"
    assert {"Path=/selfplay", "Secure"} <= set(answer.headers["set-cookie"].split("; "))

    waiting = ["/selfplay/", "/selfplay/sign-in"]
    kinds = set()
    while waiting:
        path = waiting.pop().removeprefix("/selfplay")
        if (kind := re.sub(r"\d+|\?.*", "", path)) in kinds:
            continue
        kinds.add(kind)
        answer = http.get(path, follow_redirects=True)
        assert answer.status_code == 200, path
        if answer.headers["content-type"].startswith("text/html"):
            addresses = re.findall(r"""(?:"|&#34;)(/\w[^"&]*|/(?="))""", answer.text)
            assert [each for each in addresses if not each.startswith("/selfplay/")] == [], path
            waiting += re.findall(r'(?:href|src)="(/[^"&]*)', answer.text)
    assert {"/fleet", "/jobs/", "/leagues/ttt/snapshots/", "/leagues/ttt/submit"} <= kinds

    http.post("/sign-out", headers=OWN_PAGE)
    assert http.get("/v1/leagues").status_code == 401


def test_a_browser_signs_in_by_a_link_uploads_filters_and_watches_a_replay(fleet, tic_tac_toe):
    errors = []
    file = {"name": "ada", "mimeType": "text/plain", "buffer": new_checkpoint(tic_tac_toe)}
    with chromium() as browser:
        page = browser.new_page(ignore_https_errors=True)
        page.on("console", lambda said: said.type == "error" and errors.append(said.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.goto(sign_in_link(fleet.url, ADMIN, "/leagues/ttt"))
        page.get_by_role("button", name="Sign out").wait_for()
        assert page.url == f"{fleet.url}/leagues/ttt"
        page.locator("[data-chart] canvas[width]").first.wait_for()  # which Chart.js sets

        page.goto(f"{fleet.url}/leagues/ttt/submit")
        page.locator("[name=player]").fill("ada")
        page.locator("[name=file]").set_input_files(file)
        expect(page.get_by_role("button", name="Submit")).to_be_enabled()
        page.get_by_role("button", name="Submit").click()
        expect(page.get_by_role("status")).to_have_text("Uploaded as ada@1.")
        fleet.await_quiet()
        fleet.client.leaderboard("ttt")  # which cuts the refitter's rest short
        expect(page.locator(".entry").first).to_contain_text(re.compile(r"ada@1.*Rank", re.DOTALL))

        page.get_by_role("link", name="ada@1").click()
        page.get_by_title("The matches of these two").first.click()
        page.get_by_label("Purpose").select_option("rated")
        page.get_by_role("button", name="Filter").click()
        page.wait_for_url("**/*purpose=rated")
        page.locator("#matches tbody a").first.click()
        page.get_by_role("button", name="Make the replay").click()
        expect(page.locator(".hole")).to_have_count(9)
        assert errors == []

        assert page.goto(f"{fleet.url}/nothing").status == 404
        page.get_by_role("link", name="See the leagues").click()
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("link", name="Sign in")).to_be_visible()


def test_a_link_works_once_and_a_session_always_at_another_api_process(fleet, tmp_path):
    headers = OWN_PAGE | {"Host": "selfplay.example"}  # as a proxy passes it on to either

    def sign_in(url, link):
        fields = {"ticket": link.partition("#ticket=")[2]}
        return httpx.post(f"{url}/sign-in", data=fields, headers=headers, trust_env=False)

    database = fleet.environment["SELFPLAY_DATABASE_URL"]
    with Service(Config(tmp_path, database, path_prefix="/selfplay")) as other:
        link = sign_in_link(fleet.url, ADMIN)
        signed_in = sign_in(other.url, link)
    assert signed_in.status_code == 303
    assert sign_in(fleet.direct_url, link).status_code == 401
    headers["Cookie"] = signed_in.headers["set-cookie"].partition(";")[0]
    assert httpx.get(f"{fleet.direct_url}/fleet", headers=headers, trust_env=False).is_success


def test_behind_nginxs_default_limit_a_worker_is_told_why_it_cannot_save(
    fleet, certificate, tmp_path
):
    folder = DigestFolder(tmp_path)
    with (
        nginx(certificate, fleet.direct_url, SHIPPED.replace("client_max", "#")) as proxy,
        WorkerApi(f"https://127.0.0.1:{proxy.port}/selfplay", fleet.worker_token) as api,
        pytest.raises(TooLarge, match=r"a proxy .* `client_max_body_size 0`"),
    ):
        api.upload(folder.write(bytes(2**21)), folder)


@pytest.mark.parametrize(
    ("prefix", "cause"),
    [("selfplay", "like /selfplay"), ("//a", "like"), ("/leagues", "own"), ("/static/a", "own")],
)
def test_a_prefix_that_cannot_work_is_refused(tmp_path, prefix, cause):
    config = Config(tmp_path, path_prefix=prefix)
    with Storage.open(config) as storage, pytest.raises(BadInput, match=cause):
        create_app(storage)
