"""The confined process: it locks itself down, and only then reads what it is to run."""

import json
import os
import sys
from importlib import import_module
from pathlib import Path

from selfplay_league.policies.confined.child.lockdown import lock_down
from selfplay_league.policies.confined.frames import frame, read_frame


def main(rules: str) -> None:
    """The later imports wait here, so that no library with native code loads unconfined."""
    # The pipes move out of the way of `print` and `input`.
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "wb")
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    del sys.argv[1:]

    def reply(data: bytes) -> None:
        replies.write(data)
        replies.flush()

    opening = read_frame(requests)
    if opening is None:
        return
    try:
        lock_down(**json.loads(rules))
    except OSError as error:
        reply(frame({"error": str(error)}))
        return
    from selfplay_league.policies.confined.child.server import Server

    for module in opening[0]["imports"]:
        import_module(module)
    reply(frame({}))
    server = Server()
    while request := read_frame(requests):
        reply(server.answer(*request))
