"""Listening on a port, and serving from a thread."""

import gc
import logging
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI

from selfplay_league.core.errors import BadInput

# Longer than clients and proxies keep an idle connection. uvicorn's 5 s is also httpx's, so a
# request could leave on a connection just as the server closed it.
KEEP_ALIVE_SECONDS = 75


def listen(host: str, port: int) -> socket.socket:
    """Bound here, not by uvicorn, so that a taken port is one line and port 0 is known at once."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    # asyncio turns Nagle's delay off only for sockets that name TCP.
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise BadInput(f"cannot listen on {host}:{port}: {error.strerror}; try --port") from None
    listener.listen(2048)
    return listener


def favour_short_requests() -> None:
    """For a server's process, once it has imported what it needs."""
    # A query gives up the interpreter's lock for each cell, and by default waits 5 ms to have it
    # back from a thread that is rating a worker's results.
    sys.setswitchinterval(0.0002)
    gc.freeze()  # or each full collection would stop every request to walk our modules


@contextmanager
def serving(app: FastAPI, port: int) -> Iterator[str]:
    # Off the main thread, uvicorn leaves signals alone.
    server = uvicorn.Server(
        uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=1,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
        )
    )
    with listen("127.0.0.1", port) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=[[listener]], name="api", daemon=True)
        thread.start()
        log = logging.getLogger("uvicorn.error")
        try:
            yield url
        finally:
            # A request that is cut short now was never acknowledged, and needs no traceback.
            log.disabled = True
            server.should_exit = True
            thread.join(timeout=2)
            log.disabled = thread.is_alive()
