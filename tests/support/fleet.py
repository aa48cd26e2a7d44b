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
        self.folder = folder
        self.lease = lease
        self.workers = {}
        self.postgres = None
        self.redis = redis or servers.Redis()
        self._count = workers
        self.processes = processes
        self._extra = environment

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
        until(lambda: len(self.live_workers()) == self._count, "workers")

    def _launch(self, name, arguments, environment, cwd, command=SELFPLAY):
        log = self.folder / f"{name}.log"
        process = Process([command, *arguments], log, env=os.environ | environment, cwd=cwd)
        self.callback(process.kill)
        return process

    def start_api(self):
        flags = ["--host", self.host, "--port", self.port, "--processes", self.processes]
        self.api = self._launch("api", ["serve", *flags], self.environment, self.folder)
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

    def running_workers(self):
        return {name for name, worker in self.workers.items() if worker.popen.poll() is None}

    def live_workers(self):
        """As the API sees them."""
        return {each.name for each in self.client.workers() if each.live}

    def await_quiet(self, league=None, seconds=180):
        until(lambda: not any(job.open for job in self.client.jobs(league)), "quiet", seconds)
