import shutil
from functools import cache

import pytest

from selfplay_api.config import Config
from tests.api.competition.cup import Cup
from tests.support.service import Service


@pytest.fixture(scope="session")
def original_cup(tmp_path_factory):
    """Admitting and placing its entries takes longer than most tests, so it is done once."""

    @cache
    def on(server):
        config = Config(tmp_path_factory.mktemp("cup"), server and server.new_database())
        with Service(config) as service:
            return config, Cup(service)

    return on


@pytest.fixture
def cup(original_cup, server, tmp_path):
    """With an entry each from ada, bob and cy, and an hour to go."""
    config, original = original_cup(server)
    shutil.copytree(config.data_dir, tmp_path / "data")
    url = server and server.new_database(config.database_url)
    with Service(Config(tmp_path / "data", url)) as service:
        yield original.served_by(service)
