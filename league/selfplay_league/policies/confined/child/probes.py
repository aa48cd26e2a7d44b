"""The self-test's harmless attempts at what must be refused."""

import os
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path


def failed_guards(file: Path) -> str | None:
    """`file` is one that the parent made for the purpose."""
    attempts: dict[str, Callable[[], object]] = {
        "read a file": file.read_bytes,
        "write to a file": lambda: file.write_bytes(b""),
        "change a file's mode": lambda: file.chmod(0o600),
        "list a folder": lambda: list(file.parent.iterdir()),
        "make a socket": lambda: socket.socket().close(),
        "signal its parent": lambda: os.kill(os.getppid(), 0),
        "start a process": lambda: os.fork() or os._exit(0),
    }
    allowed = []
    for name, attempt in attempts.items():
        with suppress(PermissionError):
            attempt()
            allowed.append(name)
    return f"a confined process could still {', '.join(allowed)}" if allowed else None
