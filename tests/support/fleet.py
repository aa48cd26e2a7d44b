"""`selfplay serve` and `selfplay worker`s on real Postgres and Redis."""

import os
from contextlib import ExitStack, suppress

from selfplay_league.client import Client
from selfplay_league.core.errors import Unavailable
from selfplay_league.wire.fleet import TokenRequest
from tests.support import servers
from tests.support.commands import SELFPLAY
from tests.support.processes import Process
from tests.support.service import ADMIN, migrate
from tests.support.waiting import until


class Fleet(ExitStack):
    host = "127.0.0.1"

    def __init__(self, folder, workers=3, processes=2, lease=3, redis=None, **environment):
        super().__init__()
        self.folder, self.lease, self.workers = folder, lease, {}
        self.postgres = None
        self.redis = redis or servers.Redis()
        self._count, self._processes, self._extra = workers, processes, environment

    def __enter__(self):
        with ExitStack() as undo:
            undo.push(self)
            self._start()
            undo.pop_all()
        return self

    def _start(self):
        if not (database := self._extra.get("SELFPLAY_DATABASE_URL")):
            self.postgres = self.enter_context(servers.Postgres())
            database = self.postgres.new_database()
        self.enter_context(self.redis)
        self.port = servers.free_port()
        self.url = f"http://{self.host}:{self.port}"
        self.client = self.enter_context(Client(self.url, ADMIN))
        self.environment = {
            "SELFPLAY_DATABASE_URL": database,
            "SELFPLAY_BROKER_URL": self.redis.url,
            "SELFPLAY_LEASE_SECONDS": str(self.lease),
            "SELFPLAY_TOKEN": ADMIN,
            **self._extra,
        }
        migrate(database)
        self.start_api()
        self.worker_token = self.client.create_token(TokenRequest(scope="worker")).secret
        for number in range(self._count):
            self.start_worker(f"w{number}")
        until(lambda: sum(each.live for each in self.client.workers()) == self._count, "workers")

    def _launch(self, name, arguments, environment, cwd, command=SELFPLAY):
        log, env = self.folder / f"{name}.log", os.environ | environment
        process = Process([command, *arguments], log, env=env, cwd=cwd)
        self.callback(process.kill)
        return process

    def start_api(self):
        arguments = [
            "serve",
            "--host",
            self.host,
            "--port",
            self.port,
            "--processes",
            self._processes,
        ]
        self.api = self._launch("api", arguments, self.environment, self.folder)
        self.await_api()

    def await_api(self):
        def answers():
            with suppress(Unavailable):
                return self.client.tokens()

        self.api.await_(answers, "its first answer")

    def start_worker(self, name, *arguments, token=None, command=SELFPLAY, **more):
        """It is told of no database, and has a folder to itself."""
        home = self.folder / name
        home.mkdir(exist_ok=True)
        environment = {
            "SELFPLAY_URL": self.url,
            "SELFPLAY_TOKEN": token or self.worker_token,
            "SELFPLAY_BROKER_URL": self.redis.url,
            **more,
        }
        words = ["worker", "--name", name, "--device", "cpu", "--cache-dir", "cache", *arguments]
        self.workers[name] = self._launch(name, words, environment, home, command)
        return self.workers[name]

    def await_quiet(self, league=None, seconds=180):
        until(lambda: not any(job.open for job in self.client.jobs(league)), "quiet", seconds)
