"""Running the replicas that the API invites this worker to add to other processes' parts.

They take no slot of the worker's, so its slots stay free for evaluation and admission.
"""

import logging
import math
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from selfplay_league.core.errors import SelfplayError
from selfplay_league.wire import work
from selfplay_workers.api import WorkerApi
from selfplay_workers.cache import Cache
from selfplay_workers.child import Child
from selfplay_workers.messages import ToChild
from selfplay_workers.replica_room import ReplicaRoom
from selfplay_workers.stop import Stop

_POLL_SECONDS = 10
_LOOK_SECONDS = 0.02
# A sound follower ends with its leader, and may be heard of a little later.
_LINGER_SECONDS = 3
_MOST_PARTS = 256  # at once. Threads start only as they are needed.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FollowerSetup:
    worker: str
    room: ReplicaRoom
    plugins: Mapping[str, str]
    cache_dir: Path
    cache_bytes: int
    stop: Stop


@contextmanager
def following_invitations(api: WorkerApi, setup: FollowerSetup) -> Iterator[None]:
    """When the block ends, the worker's followers ask their groups to save, and are ended."""
    followers = _Followers(api, setup)
    if setup.room.has_followers:
        threading.Thread(target=followers.listen, name="invitations", daemon=True).start()
    with closing(followers):
        yield


class _Followers:
    def __init__(self, api: WorkerApi, setup: FollowerSetup) -> None:
        self._api = api
        self._setup = setup
        self._devices = {device.name: device for device in setup.room.devices}
        self._standing: set[str] = set()  # the invitations' keys
        self._warm: dict[str, list[Child]] = defaultdict(list)  # by device
        self._lock = threading.Lock()
        # A child dies with the thread that started it, and these last as long as the worker.
        self._threads = ThreadPoolExecutor(_MOST_PARTS, "followers")

    def listen(self) -> None:
        stop = self._setup.stop
        while not stop.asked:
            request = work.InvitationsRequest(known=list(self._standing), wait=_POLL_SECONDS)
            try:
                invitations = self._api.invitations(self._setup.worker, request)
            except SelfplayError:  # the worker's reports tell of an outage
                time.sleep(1)
                continue
            new = [each for each in invitations if each.rendezvous.key not in self._standing]
            self._standing = {each.rendezvous.key for each in invitations}
            with self._lock:
                if stop.asked:
                    return
                for invitation in new:
                    self._threads.submit(self._accept, invitation)

    def close(self) -> None:
        with self._lock:
            self._setup.stop.ask()
        self._threads.shutdown()
        for children in self._warm.values():
            for child in children:
                child.close()

    def _accept(self, invitation: work.Invitation) -> None:
        setup = self._setup
        children = {each: self._child_on(each.device) for each in invitation.followers}
        try:
            with closing(Cache(setup.cache_dir, setup.cache_bytes)) as cache:
                cache.fetch(invitation.order.files(), self._api.download)
                for follower, child in children.items():
                    child.forget_output()
                    child.send(self._message(invitation, follower, cache))
                self._supervise(invitation, list(children.values()))
                cache.trim()
        except (SelfplayError, OSError) as error:
            self._report(invitation, f"its files did not arrive: {error}")
        finally:
            with self._lock:
                for follower, child in children.items():
                    self._warm[follower.device].append(child)

    def _child_on(self, device: str) -> Child:
        with self._lock:
            warm = self._warm[device]
            while warm:
                child = warm.pop()
                if child.alive:
                    return child
                child.close()
        return Child(self._setup.room.interface)

    def _message(
        self, invitation: work.Invitation, follower: work.Follower, cache: Cache
    ) -> ToChild:
        return ToChild(
            order=invitation.order,
            folder=cache.folder.root,
            device=self._devices[follower.device],
            plugin=self._setup.plugins.get(invitation.order.plugin or ""),
            rendezvous=invitation.rendezvous,
            place=follower.place,
        )

    def _supervise(self, invitation: work.Invitation, busy: list[Child]) -> None:
        stop = self._setup.stop
        asked_to_save = False
        last_invited = time.monotonic()
        while busy:
            if invitation.rendezvous.key in self._standing:
                last_invited = time.monotonic()
            if stop.asked and not asked_to_save:
                for child in busy:  # or the rest would play on until their next exchange
                    child.ask_to_save()
                asked_to_save = True
            time.sleep(_LOOK_SECONDS)
            overstay = math.inf if stop.is_too_late_to_save else time.monotonic() - last_invited
            busy = [child for child in busy if not self._has_ended(invitation, child, overstay)]

    def _has_ended(self, invitation: work.Invitation, child: Child, overstay: float) -> bool:
        """`overstay` is the time since its part ended. One that came late stays warm."""
        while message := child.receive(timeout=0):
            match message.outcome:
                case work.HandedBack(error=None):
                    return True
                case work.HandedBack() if invitation.rendezvous.key not in self._standing:
                    child.kill()  # it lost its leader because the part was over, as at a cancel
                    return True
                case work.HandedBack() | work.Crashed() | work.Refused() as failure:
                    child.kill()
                    self._report(invitation, str(failure.error), child.output())
                    return True
        if overstay > _LINGER_SECONDS + child.seconds_to_start:
            child.kill()
            return True
        return False

    def _report(self, invitation: work.Invitation, error: str, printed: str = "") -> None:
        about = {"job": invitation.job, "attempt": invitation.attempt}
        log.warning("a replica failed: %s\n%s", error, printed, extra=about)
        fault = work.ReplicaFault(worker=self._setup.worker, error=error[:2000])
        with suppress(SelfplayError):
            self._api.report_replica_fault(invitation.job, fault)
