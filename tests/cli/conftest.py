from contextlib import contextmanager

import pytest

from selfplay_api.app import create_app
from selfplay_league.client.local_servers import LocalServer
from tests.support.service import ADMIN, Service
from tests.support.warm_start import share_routes


@pytest.fixture(autouse=True)
def _commands_own_servers_share_their_routes(monkeypatch):
    def create(storage, scheduler):
        app = create_app(storage, scheduler)
        share_routes(app)
        return app

    monkeypatch.setattr("selfplay_cli.local.create_app", create)


@pytest.fixture
def worker_in_this_process(monkeypatch):
    """The demo's and the checkup's servers get a worker that has no process to start."""

    @contextmanager
    def serve(config, *_, **__):
        with Service(config) as service, service.working():
            token_file = config.data_dir / "token"
            token_file.write_text(ADMIN)
            yield LocalServer(url=service.url, token_file=token_file)

    monkeypatch.setattr("selfplay_cli.checkup.runs.local_service", serve)
    monkeypatch.setattr("selfplay_cli.local.local_service", serve)
