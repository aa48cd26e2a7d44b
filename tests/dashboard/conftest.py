import pytest

from selfplay_api.config import Config
from tests.dashboard.chromium import chromium
from tests.support.service import Service


@pytest.fixture(scope="module")
def shared_service(tmp_path_factory):
    """For a module whose tests keep out of each other's way."""
    with Service(Config(tmp_path_factory.mktemp("data"))) as service:
        yield service


@pytest.fixture
def service(tmp_path):
    with Service(Config(tmp_path / "data")) as service:
        yield service


@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, service):
    """A test fails if its pages log an error, which a breach of the policy does too."""
    with browser.new_context(base_url=service.url, reduced_motion="reduce") as context:
        page, errors = context.new_page(), []
        page.on("console", lambda said: said.type == "error" and errors.append(said.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("request", lambda sent: service.url in sent.url or errors.append(sent.url))
        yield page
    assert errors == []
