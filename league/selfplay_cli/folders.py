"""Serving a data folder for one owner, such as a command with --data-dir."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from selfplay_api.config import Config
from selfplay_api.store.database import sqlite_path
from selfplay_cli import logs
from selfplay_cli.local import admin_client, local_service
from selfplay_league.client import Client
from selfplay_league.client.local_servers import LocalServer
from selfplay_league.client.own_server import ServerSetup
from selfplay_league.core.errors import BadInput, Conflict
from selfplay_workers.devices import choose_devices
from selfplay_workers.plugins import check_plugins

_REQUESTS_PER_MINUTE = 10**6  # its one client is its owner


def serving_folder(
    setup: ServerSetup, before_work: Callable[[LocalServer], None] = lambda _: None
) -> AbstractContextManager[LocalServer]:
    logs.configure(logs.QUIET)
    return local_service(
        Config(setup.folder, requests_per_minute=_REQUESTS_PER_MINUTE),
        port=0,
        devices=choose_devices(setup.device, setup.workers, setup.bf16, default_cpu_jobs=2),
        plugins=check_plugins(setup.plugins),
        cores=setup.cores,
        before_work=before_work,
    )


@contextmanager
def working_in(setup: ServerSetup, prepare: Callable[[Client], object]) -> Iterator[Client]:
    """No job goes on until `prepare` has returned."""

    def before_work(server: LocalServer) -> None:
        with admin_client(server) as client:
            prepare(client)

    with serving_folder(setup, before_work) as server, admin_client(server) as client:
        yield client


@contextmanager
def reading(folder: Path) -> Iterator[Client]:
    """A folder that no server has open. With no workers, no job goes on."""
    if not sqlite_path(folder).is_file():
        raise BadInput(f"{folder} is no data folder, since it has no {sqlite_path(folder).name}")
    logs.configure(logs.QUIET)
    config = Config(folder, requests_per_minute=_REQUESTS_PER_MINUTE)
    with ExitStack() as stack:
        try:
            server = stack.enter_context(local_service(config, port=0, devices=[]))
        except Conflict as error:
            raise Conflict(f"{error}; leave out --data-dir to ask it") from None
        yield stack.enter_context(admin_client(server))
