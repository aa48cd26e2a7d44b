"""A command that serves a data folder for as long as it runs, or else uses a running server."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import click

from selfplay_api.dashboard.links import sign_in_link
from selfplay_league.client import Client
from selfplay_league.client.own_server import ServerSetup
from selfplay_league.core.errors import BadInput
from selfplay_league.wire.jobs import NO_LIVE_WORKER, Job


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
        from selfplay_cli import folders  # and with it the whole server

        with folders.working_in(self.own, prepare) as client:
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
