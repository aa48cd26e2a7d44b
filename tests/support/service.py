"""The real API on a real port, with a worker that a test moves by hand."""

import tempfile
import threading
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path

import httpx
from click.testing import CliRunner
from sqlalchemy import select, update

from selfplay_api.app import create_app
from selfplay_api.services.jobs import queueing
from selfplay_api.services.operations import tokens
from selfplay_api.store import schema
from selfplay_api.store.database import Database, sqlite_path, sqlite_url
from selfplay_api.store.storage import Storage
from selfplay_api.store.tables import JobRow
from selfplay_cli.listening import serving
from selfplay_cli.main import selfplay
from selfplay_league.checkpoints.folder import DigestFolder
from selfplay_league.client import Client
from selfplay_league.client.connection import NO_TLS
from selfplay_league.core.device import CPU
from selfplay_league.core.errors import Conflict, NotFound, SelfplayError
from selfplay_league.core.plugins import NO_PLUGIN
from selfplay_league.wire.fleet import TokenRequest
from selfplay_league.wire.leagues import LeagueRequest
from selfplay_league.wire.work import Crashed, Finish
from selfplay_workers.api import WorkerApi
from selfplay_workers.jobs.context import JobContext
from selfplay_workers.jobs.dispatch import carry_out
from tests.support.warm_start import share_routes

ADMIN = "the-admin-token"

# A league whose jobs take milliseconds.
SMALL = {
    "game": "openspiel:tic_tac_toe",
    "network": {"hidden": [8], "channels": [4]},
    "training": {"snapshot_every": 1000, "copies": 16},
    "ppo": {"batch": 128, "minibatch": 64},
    "rating": {"placement_matches": 8},
}


def migrate(url):
    with closing(Database(url)) as database:
        schema.upgrade(database)


@cache
def _migrated_sqlite():
    """Migrating takes longer than many a test, so new databases are copies of one."""
    with tempfile.TemporaryDirectory() as folder:
        migrate(sqlite_url(Path(folder)))
        return sqlite_path(Path(folder)).read_bytes()


class Service(ExitStack):
    def __init__(self, config):
        super().__init__()
        self.storage = self.enter_context(Storage.open(config))
        self.database = self.storage.database
        if not config.database_url and not sqlite_path(config.data_dir).exists():
            sqlite_path(config.data_dir).write_bytes(_migrated_sqlite())
        schema.upgrade(self.database)
        with self.database.write() as session:
            tokens.bootstrap(session, "admin", ADMIN)
        self.app = create_app(self.storage)
        share_routes(self.app)
        self.url = self.enter_context(serving(self.app, 0))
        self.client = self.enter_context(Client(self.url, ADMIN))
        self.api = self.enter_context(WorkerApi(self.url, ADMIN))
        self.http = self.http_as(ADMIN)
        self.plugin = NO_PLUGIN
        self.folder = DigestFolder(config.data_dir / "worker")

    def http_as(self, secret):
        headers = {"Authorization": f"Bearer {secret}"} if secret else {}
        http = httpx.Client(base_url=self.url, headers=headers, trust_env=False, verify=NO_TLS)
        return self.enter_context(http)

    def token(self, scope, **bound):
        return self.client.create_token(TokenRequest(scope=scope, **bound)).secret

    def create(self, name="ttt", **fields):
        return self.client.create_league(LeagueRequest(name=name, **SMALL | fields))

    def league(self, name="ttt", **fields):
        """A league that is described, and quiet."""
        self.create(name, **fields)
        self.drain()
        return name

    def claimable(self):
        with self.database.read() as session:
            query = select(JobRow.id).where(queueing.CLAIMABLE).order_by(JobRow.id)
            return list(session.scalars(query))

    def perform(self, claim):
        """Do the work and upload its files, but do not report it."""
        try:
            for digest in claim.order.files():
                self.api.download(digest, self.folder)
        except NotFound as error:
            return Finish(attempt=claim.attempt, outcome=Crashed(error=str(error)))
        outcome = carry_out(
            claim.order, JobContext(self.folder, CPU, lambda _: True, lambda: self.plugin)
        )
        for digest in outcome.files():
            self.api.upload(digest, self.folder)
        return Finish(attempt=claim.attempt, outcome=outcome)

    def run(self, job, worker="hand"):
        try:
            claim = self.api.claim(job, worker)
        except Conflict:
            return None
        self.api.finish(job, self.perform(claim))
        return claim

    def drain(self):
        for _ in range(200):
            if not (waiting := self.claimable()):
                return
            self.run(waiting[0])
        raise AssertionError("the league never went quiet")

    @contextmanager
    def working(self):
        """Work in a thread, for commands that wait."""
        done = threading.Event()

        def work():
            while not done.wait(0.02):
                self.drain()

        thread = threading.Thread(target=work)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def command(self, *arguments, status=0, typed=None):
        """What a command prints, run in this process."""
        env = {"SELFPLAY_URL": self.url, "SELFPLAY_TOKEN": ADMIN}
        done = CliRunner().invoke(selfplay, list(map(str, arguments)), env=env, input=typed)
        if isinstance(done.exception, Exception) and not isinstance(done.exception, SelfplayError):
            raise done.exception
        said = done.output + (str(done.exception) if isinstance(done.exception, Exception) else "")
        assert done.exit_code == status, said
        return said

    def age(self, column, seconds):
        """Move every time in a column into the past."""
        with self.database.write() as session:
            session.execute(update(column.class_).values({column: column - seconds}))

    def named(self, name, league="ttt"):
        return next(each for each in self.client.snapshots(league) if each.name == name)
