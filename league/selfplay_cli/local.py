"""`selfplay up`: the API, the scheduler and workers, in one process and its children."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from selfplay_api.app import create_app
from selfplay_api.config import Config
from selfplay_api.scheduler import Scheduler
from selfplay_api.services.jobs import attempts, workers
from selfplay_api.services.operations import election, files, tokens
from selfplay_api.store import schema
from selfplay_api.store.storage import Storage
from selfplay_cli.listening import favour_short_requests, serving
from selfplay_league.client import Client
from selfplay_league.client.local_servers import LocalServer
from selfplay_league.core.device import Device
from selfplay_league.core.errors import Conflict
from selfplay_league.wire.fleet import Scope, TokenRequest
from selfplay_workers.api import WorkerApi
from selfplay_workers.local_pool import LocalPool


@contextmanager
def local_service(
    config: Config,
    port: int,
    devices: list[Device],
    plugins: Mapping[str, str] = {},
    first_token: str | None = None,
    cores: int | None = None,
    cpu_jobs: int | None = None,
    before_work: Callable[[LocalServer], None] = lambda _: None,
) -> Iterator[LocalServer]:
    """Serve until the block ends. Then the workers hand back their jobs, and the API stops last.

    `before_work` has the API to itself, before any job that the last run left open goes on.
    """
    with ExitStack() as stack:
        storage = stack.enter_context(Storage.open(config))
        try:
            stack.enter_context(FileLock(config.data_dir / "lock", blocking=False))
        except Timeout:
            raise Conflict(f"another selfplay is already serving {config.data_dir}") from None
        schema.upgrade(storage.database)
        _forget_last_run(storage)
        token_file = config.data_dir.resolve() / "token"
        _keep_token(storage, token_file, "admin", first_token)

        pool = LocalPool()
        favour_short_requests()
        url = stack.enter_context(serving(create_app(storage, Scheduler(storage, pool)), port))
        server = LocalServer(url=url, token_file=token_file)
        before_work(server)
        if devices:
            secret = _keep_token(storage, config.data_dir / "worker-token", "worker")
            api = stack.enter_context(WorkerApi(url, secret))
            cache = config.data_dir / "cache"
            stack.enter_context(pool.running(api, devices, cache, plugins, cores, cpu_jobs))
        yield server


def admin_client(server: LocalServer) -> Client:
    return Client(server.url, server.token_file.read_text())


def _forget_last_run(storage: Storage) -> None:
    """We hold the folder's lock, so whoever held leases or office is dead: no need to wait."""
    with storage.database.write() as session:
        attempts.release_all(session)
        election.resign(session)
        workers.forget_silent(session, seconds=0)
    files.sweep_drafts(storage, idle_seconds=0)


def _keep_token(storage: Storage, file: Path, scope: Scope, first: str | None = None) -> str:
    """See that `file`, which only its owner can read, holds a token that works."""
    kept = file.read_text().strip() if file.exists() else None
    secret = _working_secret(storage, scope, kept, first)
    with open(file, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as out:
        out.write(secret)
    return secret


def _working_secret(storage: Storage, scope: Scope, kept: str | None, first: str | None) -> str:
    """Whichever of the two has this scope, or else a new one."""
    with storage.database.write() as session:
        tokens.bootstrap(session, scope, first)
        for secret in filter(None, (kept, first)):
            token = tokens.identify(session, secret)
            if token and token.scope == scope:
                return secret
        return tokens.create(session, TokenRequest(scope=scope, label="selfplay up")).secret
