from functools import cache

import pytest

from selfplay_api.config import Config
from tests.support.service import Service, migrate


@pytest.fixture(params=["sqlite", "postgres"])
def server(request):
    """Postgres, or None for SQLite. Whatever uses this runs on both."""
    return request.getfixturevalue("postgres") if request.param == "postgres" else None


@cache
def _migrated(server):
    migrate(url := server.new_database())
    return url


@pytest.fixture
def config(server, tmp_path):
    return Config(tmp_path / "data", server and server.new_database(_migrated(server)))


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
