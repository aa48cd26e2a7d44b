import pytest

from selfplay_api.config import Config
from tests.support.service import Service


@pytest.fixture(params=["sqlite", "postgres"])
def config(request, tmp_path):
    """Whatever uses this runs on both databases."""
    url = None if request.param == "sqlite" else request.getfixturevalue("postgres").new_database()
    return Config(tmp_path / "data", url)


@pytest.fixture
def service(config):
    with Service(config) as service:
        yield service


@pytest.fixture
def client(service):
    return service.client


@pytest.fixture
def lite(tmp_path):
    """For what does not depend on the database."""
    config = Config(tmp_path / "data", max_upload_bytes=100_000)
    with Service(config) as service:
        yield service
