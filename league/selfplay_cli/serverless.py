"""A command that serves a data folder for as long as it runs, or else uses a running server."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import click

from selfplay_api.dashboard.links import sign_in_link
from selfplay_league.client import Client
from selfplay_league.client.local_servers import LocalServer
from selfplay_league.client.own_server import ServerSetup
from selfplay_league.core.errors import BadInput, Conflict
from selfplay_league.wire.jobs import NO_LIVE_WORKER, Job

_REQUESTS_PER_MINUTE = 10**6  # its one client is its owner


def serving(
    setup: ServerSetup, before_work: Callable[[LocalServer], None] = lambda _: None
) -> AbstractContextManager[LocalServer]:
    from selfplay_api.config import Config
    from selfplay_cli import logs
    from selfplay_cli.local import local_server
    from selfplay_workers.devices import choose_devices
    from selfplay_workers.plugins import check_plugins

    logs.configure(logs.QUIET)
    return local_server(
        Config(setup.folder, requests_per_minute=_REQUESTS_PER_MINUTE),
        port=0,
        devices=choose_devices(setup.device, setup.workers, setup.bf16, default_cpu_jobs=2),
        plugins=check_plugins(setup.plugins),
        cores=setup.cores,
        before_work=before_work,
    )


@contextmanager
def folder_client(folder: Path) -> Iterator[Client]:
    """For reading a data folder that no server has open. With no workers, no job goes on."""
    from selfplay_api.config import Config
    from selfplay_api.store.database import sqlite_path
    from selfplay_cli import logs
    from selfplay_cli.local import local_server

    if not sqlite_path(folder).is_file():
        raise BadInput(f"{folder} is no data folder, since it has no {sqlite_path(folder).name}")
    logs.configure(logs.QUIET)
    config = Config(folder, requests_per_minute=_REQUESTS_PER_MINUTE)
    with ExitStack() as stack:
        try:
            server = stack.enter_context(local_server(config, port=0, devices=[]))
        except Conflict as error:
            raise Conflict(f"{error}; leave out --data-dir to ask it") from None
        yield stack.enter_context(_client_of(server))


@dataclass(frozen=True)
class ServerChoice:
    own: ServerSetup | None
    """Unset: the running server that `url` and `token` lead to."""
    url: str | None
    token: str | None

    @contextmanager
    def connected(self, prepare: Callable[[Client], object]) -> Iterator[Client]:
        """On a server of our own, no job goes on until `prepare` has returned."""
        if self.own is None:
            with Client(self.url, self.token) as client:
                prepare(client)
                yield client
            return

        def before_work(server: LocalServer) -> None:
            with _client_of(server) as client:
                prepare(client)

        with serving(self.own, before_work) as server, _client_of(server) as client:
            yield client

    def check_served(self, jobs: Iterable[Job]) -> None:
        """No other worker will ever join a server of our own, so it is no use to wait for one."""
        for job in jobs:
            if self.own and job.waiting_for and job.waiting_for.endswith(NO_LIVE_WORKER):
                raise BadInput(f"{job.league} needs {job.waiting_for}")

    def show_dashboard(self, client: Client, page: str) -> None:
        """Only on a terminal, since a link that signs in has no place in a log file."""
        if self.own and sys.stderr.isatty():
            click.echo(f"Watch it at {sign_in_link(client.url, client.token, page)}", err=True)

    @property
    def if_interrupted(self) -> str:
        if self.own:
            return "Stopped. The same command goes on from here."
        return "Stopped waiting. The jobs go on, and the same command follows them again."


def _client_of(server: LocalServer) -> Client:
    return Client(server.url, server.token_file.read_text())
