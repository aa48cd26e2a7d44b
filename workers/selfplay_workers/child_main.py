"""The child's program: carry out orders until the supervisor goes away."""

import ctypes
import os
import signal
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection

from selfplay_league.checkpoints.folder import DigestFolder
from selfplay_league.training.progress import Progress
from selfplay_workers.messages import FromChild, ToChild

_PR_SET_PDEATHSIG = 1
_REPORT_SECONDS = 0.2


def main(pipe: Connection, supervisor: int) -> None:
    if sys.platform == "linux":  # elsewhere, the closed pipe tells it at its next report
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != supervisor:
        return
    # A node that is shutting down signals every process. The supervisor says when to stop.
    signal.signal(signal.SIGTERM, lambda *_: None)

    from selfplay_workers.jobs.bench import Bench
    from selfplay_workers.jobs.dispatch import carry_out

    reported_at = 0.0

    def go_on(progress: Progress) -> bool:
        nonlocal reported_at
        if time.monotonic() - reported_at < _REPORT_SECONDS:
            return True
        reported_at = time.monotonic()
        pipe.send_bytes(FromChild(progress=progress).model_dump_json().encode())
        return not pipe.poll()

    with suppress(EOFError, ConnectionError):
        while True:
            message = ToChild.model_validate_json(pipe.recv_bytes())
            if message.order:
                bench = Bench(DigestFolder(message.folder), message.device, go_on)
                outcome = carry_out(message.order, bench)
                pipe.send_bytes(FromChild(outcome=outcome).model_dump_json().encode())


if __name__ == "__main__":
    main(Connection(int(sys.argv[1])), int(sys.argv[2]))
