"""`selfplay serve`: API processes that share one port and announce jobs through Celery."""

import contextlib
import logging
import os
import signal
import tempfile
from functools import partial
from types import FrameType

import uvicorn
from fastapi import FastAPI
from uvicorn.supervisors import Multiprocess

from selfplay_api.app import create_app
from selfplay_api.config import Config
from selfplay_api.http.long_poll import end_long_polls
from selfplay_api.scheduler import Scheduler
from selfplay_api.store import schema
from selfplay_api.store.storage import Storage
from selfplay_cli import logs
from selfplay_cli.first_tokens import adopt_first_tokens
from selfplay_cli.listening import KEEP_ALIVE_SECONDS, favour_short_requests, listen
from selfplay_league.core.errors import BadInput
from selfplay_league.core.processes import die_with_parent
from selfplay_workers.celery_app import CeleryBroker, check_broker

log = logging.getLogger(__name__)


def serve(
    config: Config, broker_url: str, host: str, port: int, processes: int, log_style: logs.Style
) -> None:
    logs.configure(log_style)
    check_broker(broker_url)
    with Storage.open(config) as storage:
        schema.require_current(storage.database)
        if config.path_prefix:
            create_app(storage)  # so that a bad prefix is one line, and not each process's crash
        if not adopt_first_tokens(storage):
            raise BadInput(
                "the database has no admin token; set SELFPLAY_TOKEN to a long random secret, "
                "or run `selfplay db token`"
            )

    settings = uvicorn.Config(
        partial(_app, config, broker_url, log_style, processes > 1),
        factory=True,
        workers=processes,
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=5,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        # A new process answers only once it has imported us, which a busy machine is slow at.
        timeout_worker_healthcheck=60,
    )
    with contextlib.ExitStack() as stack:
        listener = stack.enter_context(listen(host, port))
        log.info("serving", extra={"host": host, "port": listener.getsockname()[1]})
        if processes == 1:
            uvicorn.Server(settings).run([listener])
        else:
            # Where the processes pool their request counts, so that any of them can answer.
            shared = stack.enter_context(tempfile.TemporaryDirectory())
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = shared
            Multiprocess(settings, sockets=[listener]).run()


def _app(config: Config, broker_url: str, log_style: logs.Style, is_child: bool) -> FastAPI:
    if is_child:
        die_with_parent()  # or it would keep the port from the next `serve`
    logs.configure(log_style)
    storage = Storage.open(config)
    favour_short_requests()
    app = create_app(storage, Scheduler(storage, CeleryBroker(broker_url)))
    for number in (signal.SIGINT, signal.SIGTERM):
        _end_long_polls_at(number, app)
    return app


def _end_long_polls_at(number: int, app: FastAPI) -> None:
    """uvicorn lets open requests finish before it stops, and a worker nearly always has one."""
    stop_uvicorn = signal.getsignal(number)
    assert callable(stop_uvicorn)

    def stop(number: int, frame: FrameType | None) -> None:
        stop_uvicorn(number, frame)
        end_long_polls(app)

    signal.signal(number, stop)
