"""`run_job`: the one way that a job is run, on a laptop and in a fleet."""

import itertools
import logging
import math
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

from selfplay_league.core.device import Device
from selfplay_league.core.errors import (
    BadInput,
    Conflict,
    NotFound,
    SelfplayError,
    Throttled,
    Unavailable,
)
from selfplay_league.wire import work
from selfplay_workers.api import WorkerApi
from selfplay_workers.cache import Cache
from selfplay_workers.child import Child
from selfplay_workers.lease import Lease
from selfplay_workers.messages import ToChild
from selfplay_workers.replica_room import Interface, find_interface
from selfplay_workers.stop import Stop

_FETCH_TRIES = 10
_LONGEST_WAIT = 60  # seconds, whatever a proxy asks for

log = logging.getLogger(__name__)


class _Abandoned(Exception):
    """The lease is lost, or the time to stop is up, so nothing more is sent."""


class Runner:
    """Runs one job at a time. Make and use it in one thread: its child dies with that thread."""

    def __init__(
        self,
        api: WorkerApi,
        name: str,
        device: Device,
        cache: Cache,
        stop: Stop,
        plugins: Mapping[str, str] = {},
        interface: Interface | None = None,
    ) -> None:
        self._api = api
        self._name = name
        self._device = device
        self._cache = cache
        self._stop = stop
        self._plugins = plugins
        self._interface = interface or find_interface()
        self._child = Child(self._interface)

    def run_job(self, id: int) -> None:
        """Claim the job's next part, run it in the child, and report. Any id is safe to pass."""
        if self._stop.asked:
            return
        if not self._child.alive:
            self._child.close()
            self._child = Child(self._interface)
        try:
            claim = self._api.claim(id, self._name, self._device.name, self._child.rendezvous_port)
        except (Conflict, NotFound):
            return
        except SelfplayError as error:  # the scheduler will announce it again
            log.warning("cannot claim: %s", error, extra={"job": id})
            return

        self._child.forget_output()  # now, since the attempt may end before the child hears of it
        about = {"job": id, "attempt": claim.attempt, "kind": claim.order.kind}
        log.info("attempt started", extra=about)
        with Lease(self._api, id, claim, self._child.output) as lease:
            try:
                outcome = self._attempt(id, claim, lease)
                log.info("attempt ended", extra=about | {"outcome": outcome.kind})
            except (_Abandoned, SelfplayError):
                log.info("attempt abandoned", extra=about)
                outcome = work.HandedBack()
        with suppress(OSError):
            self._cache.trim()
        if isinstance(outcome, work.Weighed):
            self.run_job(id)  # in the queue, it would wait while newer snapshots came
        if isinstance(outcome, work.HandedBack) and outcome.error:
            log.error("%s", outcome.error, extra=about)
            self._rest(claim.lease_seconds)  # so that sound workers get the job

    def _rest(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while time.monotonic() < until and not self._stop.asked:
            time.sleep(0.1)

    def _attempt(self, id: int, claim: work.Claim, lease: Lease) -> work.Outcome:
        def finish(outcome: work.Outcome, printed: str | None = None) -> work.Outcome:
            for digest in outcome.files():
                self._retry(partial(self._api.upload, digest, self._cache.folder), lease)
            text = printed or self._child.output()
            report = work.Finish(attempt=claim.attempt, outcome=outcome, log=text)
            self._retry(partial(self._api.finish, id, report), lease)
            return outcome

        fetch = partial(self._cache.fetch, claim.order.files(), self._api.download)
        try:
            self._retry(fetch, lease, most_tries=_FETCH_TRIES)
            return finish(self._supervise(claim, lease))
        except OSError as error:
            return finish(work.HandedBack(error=f"the worker's cache failed: {error}"))
        except (Unavailable, Throttled) as error:  # no work is lost, and other jobs are waiting
            return finish(work.HandedBack(), printed=f"the job's files did not arrive: {error}")
        except (NotFound, BadInput) as error:
            return finish(work.Crashed(error=str(error)))

    def _supervise(self, claim: work.Claim, lease: Lease) -> work.Outcome:
        child = self._child
        order = claim.order
        # Other jobs have nothing to save, and are cheap to run again.
        can_save = order.kind in ("train", "evaluate")
        asked_to_save = False
        child.send(
            ToChild(
                order=order,
                folder=self._cache.folder.root,
                device=self._device,
                plugin=self._plugins.get(order.plugin or ""),
                rendezvous=claim.rendezvous,
            )
        )
        hung_at = time.monotonic() + child.seconds_to_start + _longest_silence(claim)
        while not lease.lost.is_set():
            if self._stop.asked and not asked_to_save:
                child.ask_to_save()
                asked_to_save = True
            if self._stop.is_too_late_to_save or (self._stop.asked and not can_save):
                child.kill()
                return work.HandedBack()
            if time.monotonic() > hung_at:
                child.kill()
                return work.Crashed(error="the leader of the replicas hung; see its log")
            if message := child.receive(timeout=0.25):
                hung_at = time.monotonic() + _longest_silence(claim)
                lease.progress = message.progress or lease.progress
                if outcome := message.outcome:
                    if _leaves_child_unsound(outcome):
                        child.kill()
                    return outcome
        child.kill()
        raise _Abandoned

    def _retry(
        self, request: Callable[[], None], lease: Lease, most_tries: int | None = None
    ) -> None:
        """Sit out an outage, or a full file store, for as long as the lease is not refused."""
        pause = 0.1
        for tries in itertools.count(1):
            try:
                request()
                return
            except (Unavailable, Throttled) as error:
                if tries == most_tries:
                    raise
                log.warning("will try again: %s", error)
                asked = error.seconds if isinstance(error, Throttled) else 0
            self._wait(max(pause, min(asked, _LONGEST_WAIT)), lease)
            pause = min(2 * pause, 2)

    def _wait(self, seconds: float, lease: Lease) -> None:
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            if lease.lost.wait(0.1) or self._stop.seconds_left == 0:
                raise _Abandoned

    def close(self) -> None:
        self._child.close()
        self._cache.close()


def _longest_silence(claim: work.Claim) -> float:
    """The seconds after its last report in which a sound leader of replicas makes another.

    By then it has taken a step, or given up on the others. One that hangs would keep their cores.
    """
    if claim.rendezvous is None:
        return math.inf
    settings = claim.order.settings
    return settings.play.step_seconds + 2 * settings.training.exchange_seconds


def _leaves_child_unsound(outcome: work.Outcome) -> bool:
    """After a crash, a broken game or group, or full memory, a new process is the safer."""
    broken = isinstance(outcome, work.Refused) and not outcome.input_at_fault
    lost_replicas = isinstance(outcome, work.Trained) and outcome.attendance.broken
    return broken or lost_replicas or isinstance(outcome, work.Crashed)
