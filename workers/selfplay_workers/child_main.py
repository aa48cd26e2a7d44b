"""The child's program: carry out orders until the supervisor goes away."""

import gc
import os
import signal
import sys
import time
from contextlib import suppress
from functools import cache, partial
from multiprocessing.connection import Connection

from selfplay_league.checkpoints.folder import DigestFolder
from selfplay_league.core.plugins import NO_PLUGIN, Plugin, load_plugin
from selfplay_league.core.processes import die_with_parent
from selfplay_league.core.progress import Progress
from selfplay_workers.jax_device import confine_jax
from selfplay_workers.messages import FromChild, ToChild

_REPORT_SECONDS = 0.2


@cache
def _plugin(source: str | None) -> Plugin:
    return load_plugin(source) if source else NO_PLUGIN


def main(pipe: Connection, alarms: int, listener: int, supervisor: int) -> None:
    die_with_parent()
    if os.getppid() != supervisor:
        return
    # A node that is shutting down signals every process. The supervisor says when to stop.
    signal.signal(signal.SIGTERM, lambda *_: None)
    # Python writes each signal's number there at once, even while native code holds it up.
    signal.set_wakeup_fd(alarms, warn_on_full_buffer=False)

    gc.disable()
    from selfplay_workers.jobs.context import GroupPlace, JobContext
    from selfplay_workers.jobs.dispatch import carry_out

    gc.freeze()  # or every full collection would walk all of torch
    gc.enable()
    reported_at = 0.0

    def send(message: FromChild) -> None:
        pipe.send_bytes(message.model_dump_json().encode())

    def go_on(progress: Progress) -> bool:
        nonlocal reported_at
        if time.monotonic() - reported_at < _REPORT_SECONDS:
            return True
        reported_at = time.monotonic()
        send(FromChild(progress=progress))
        return not pipe.poll()

    with suppress(EOFError, ConnectionError):
        while True:
            message = ToChild.model_validate_json(pipe.recv_bytes())
            if not message.order:  # a request to save, whose job has ended
                continue
            confine_jax(message.device)
            group = None
            if message.rendezvous:
                group = GroupPlace(message.rendezvous, message.place, listener)
            context = JobContext(
                files=DigestFolder(message.folder),
                device=message.device,
                go_on=go_on,
                plugin=partial(_plugin, message.plugin),
                group=group,
            )
            send(FromChild(outcome=carry_out(message.order, context)))


if __name__ == "__main__":
    main(
        Connection(int(sys.argv[1])),
        alarms=int(sys.argv[2]),
        listener=int(sys.argv[3]),
        supervisor=int(sys.argv[4]),
    )
