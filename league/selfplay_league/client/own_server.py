"""A server that one program starts for itself, and that ends with it.

It is a process of its own. In the caller's, it would change the interpreter's settings, and the
processes that it spawns would import the caller's script and run it again.
"""

import os
import subprocess
import sys
import weakref
from collections.abc import Iterable
from pathlib import Path

from pydantic import Field, TypeAdapter

from selfplay_league.client.client import Client
from selfplay_league.client.local_servers import LocalServer
from selfplay_league.core.errors import Unavailable
from selfplay_league.core.records import Form, parse
from selfplay_league.wire.problems import Problem, error_for

_PROGRAM = "selfplay_cli.own_server"  # named and not imported, since it stands above the library
_STOP_SECONDS = 20


class ServerSetup(Form):
    """What `selfplay up` takes as flags."""

    folder: Path
    plugins: tuple[str, ...] = ()
    workers: int | None = Field(default=None, ge=1, le=256)
    device: str = "cpu"
    cores: int | None = Field(default=None, ge=1, le=4096)
    bf16: bool = False


def local_server(
    folder: str | os.PathLike[str],
    *,
    plugins: Iterable[str | os.PathLike[str]] = (),
    workers: int | None = None,
    device: str = "cpu",
    cores: int | None = None,
    bf16: bool = False,
) -> Client:
    """Start a server and its workers on this data folder, and return an admin's client of it.

    Closing the client, as `with` does, stops them. Unfinished jobs go on when the folder is next
    opened. The other arguments are the flags of `selfplay up`.
    """
    listed = [plugins] if isinstance(plugins, str | os.PathLike) else plugins
    fields = {
        "folder": folder,
        "plugins": [os.fspath(each) for each in listed],
        "workers": workers,
        "device": device,
        "cores": cores,
        "bf16": bf16,
    }
    return _OwningClient(parse(ServerSetup, fields, "local_server"))


class _OwningClient(Client):
    def __init__(self, setup: ServerSetup) -> None:
        ours, theirs = os.pipe()
        with os.fdopen(ours) as answers:
            with os.fdopen(theirs, "w"):
                arguments = [setup.model_dump_json(), str(theirs), str(os.getpid())]
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", _PROGRAM, *arguments],
                    stdin=subprocess.DEVNULL,
                    pass_fds=[theirs],
                    start_new_session=True,  # interrupting a notebook's cell leaves it running
                )
            self._stop_server = weakref.finalize(self, _stop, process, os.getpid())
            try:
                server = _started(answers.read())
            except BaseException:
                self._stop_server()
                raise
        super().__init__(server.url, server.token_file.read_text())

    def close(self) -> None:
        super().close()
        self._stop_server()


def _started(answer: str) -> LocalServer:
    if not answer:
        raise Unavailable("the server ended as it started; its traceback is on standard error")
    found = TypeAdapter[LocalServer | Problem](LocalServer | Problem).validate_json(answer)
    if isinstance(found, Problem):
        raise error_for(found.status, found.detail)
    return found


def _stop(process: "subprocess.Popen[bytes]", owner: int) -> None:
    if os.getpid() != owner:  # a fork of the caller is ending
        return
    process.terminate()  # its workers save, and hand back their jobs
    try:
        process.wait(_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
