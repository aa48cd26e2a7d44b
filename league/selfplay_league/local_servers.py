"""How a client finds a `selfplay up` that the same user is running, and its token."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import ValidationError

from selfplay_league.records import Record


class LocalServer(Record):
    url: str
    token_file: Path


def _folder() -> Path:
    state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    return Path(state) / "selfplay"


@contextmanager
def advertised(server: LocalServer) -> Iterator[None]:
    """Leave a note while the server runs. Its lock dies with the process, even by `kill -9`."""
    _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    note = _folder() / f"{server.url.rpartition(':')[2]}.json"
    with FileLock(note.with_suffix(".lock")):
        note.write_text(server.model_dump_json())
        try:
            yield
        finally:
            note.unlink(missing_ok=True)


def running() -> list[LocalServer]:
    """The newest first. A dead server's note is passed over: its port may be another's by now."""
    found = []
    for note in _folder().glob("*.json"):
        try:
            with FileLock(note.with_suffix(".lock"), blocking=False):
                pass
        except Timeout:
            with suppress(OSError, ValidationError):
                server = LocalServer.model_validate_json(note.read_bytes())
                found.append((note.stat().st_mtime, server))
    return [server for _, server in sorted(found, key=lambda entry: -entry[0])]
