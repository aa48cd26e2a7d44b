"""Keeping a job's lease while it runs."""

import logging
import threading
from collections.abc import Callable
from typing import Self

from selfplay_league.core.errors import SelfplayError, Throttled, Unavailable
from selfplay_league.core.progress import Progress
from selfplay_league.wire.work import Claim, Heartbeat
from selfplay_workers.api import WorkerApi

log = logging.getLogger(__name__)


class Lease:
    """Only the server's refusal ends it. Through an outage the job goes on, and so may count."""

    def __init__(self, api: WorkerApi, job: int, claim: Claim, output: Callable[[], str]) -> None:
        self.lost = threading.Event()
        self.progress: Progress | None = None
        self._api = api
        self._job = job
        self._claim = claim
        self._output = output
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._keep, name=f"lease {job}", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join(timeout=1)  # or a last heartbeat may find the connection closed

    def _keep(self) -> None:
        seconds = self._claim.lease_seconds
        sent = ""
        while not self._done.wait(self._claim.heartbeat_seconds):
            text = self._output()
            beat = Heartbeat(
                attempt=self._claim.attempt,
                progress=self.progress,
                log=None if text == sent else text,
            )
            try:
                self._api.heartbeat(self._job, beat, timeout=seconds / 3)
                sent = text
            except (Unavailable, Throttled):
                continue
            except SelfplayError as error:
                if not self._done.is_set():
                    log.info("%s", error, extra={"job": self._job})
                self.lost.set()
                return
