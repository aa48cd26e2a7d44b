import pytest

from selfplay_api.app import create_app
from tests.support.warm_start import share_routes


@pytest.fixture(autouse=True)
def _commands_own_servers_share_their_routes(monkeypatch):
    def create(storage, scheduler):
        app = create_app(storage, scheduler)
        share_routes(app)
        return app

    monkeypatch.setattr("selfplay_cli.local.create_app", create)
