"""How a client finds a `selfplay up` that the same user is running, and its token."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import ValidationError

from selfplay_league.core.folders import state_folder
from selfplay_league.core.records import Record

log = logging.getLogger(__name__)


class LocalServer(Record):
    url: str
    token_file: Path


@contextmanager
def advertised(server: LocalServer) -> Iterator[None]:
    """Leave a note while the server runs. Its lock dies with the process, even by `kill -9`."""
    note = state_folder() / f"{server.url.rpartition(':')[2]}.json"
    with ExitStack() as stack:
        try:
            state_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
            stack.enter_context(FileLock(note.with_suffix(".lock")))
            note.write_text(server.model_dump_json())
            stack.callback(note.unlink, missing_ok=True)
        except OSError as error:
            log.warning("clients will need --url and --token: %s", error)
        yield


def running() -> list[LocalServer]:
    """Those whose data is under the current folder first, and then the newest.

    A dead server's note is passed over, since its port may be another's by now.
    """
    order = {}
    for note in filter(_is_locked, state_folder().glob("*.json")):
        with suppress(OSError, ValidationError):  # the note is being written or removed
            server = LocalServer.model_validate_json(note.read_bytes())
            is_near = server.token_file.is_relative_to(Path.cwd())
            order[server] = (is_near, note.stat().st_mtime)
    return sorted(order, key=lambda server: order[server], reverse=True)


def _is_locked(note: Path) -> bool:
    try:
        with FileLock(note.with_suffix(".lock"), blocking=False):
            return False
    except Timeout:
        return True
