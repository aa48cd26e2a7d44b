"""Real replicas, in processes that are kept for many tests."""

import os
import secrets
import socket
from contextlib import ExitStack

import torch
import torch.distributed as dist

from selfplay_league.core.device import CPU
from selfplay_league.core.replicas import Rendezvous
from selfplay_league.training.replicas import joining
from selfplay_workers.replica_room import find_interface
from tests.support.preloaded import preloaded_process

_SECONDS = 120
_listener = None


def _listen():
    global _listener
    torch.set_num_threads(1)
    os.environ["GLOO_SOCKET_IFNAME"] = find_interface().name
    _listener = socket.create_server(("127.0.0.1", 0))
    return _listener.getsockname()[1]


def _wait_for_all_but(late, rendezvous):
    server = joining._server(rendezvous.address, rendezvous.port, _listener.fileno())
    punctual = [joining._arrival(place) for place in range(1, rendezvous.invited) if place != late]
    dist.PrefixStore(rendezvous.key, server).wait(punctual)


def _run(rendezvous, place, late, function, arguments, named):
    joining._MOST_SECONDS_TO_ARRIVE = _SECONDS
    if late and not place:
        _wait_for_all_but(late, rendezvous)
        joining._MOST_SECONDS_TO_ARRIVE = 0.05
    if place:
        joined = joining.following(rendezvous, place, CPU, _SECONDS)
    else:
        joined = joining.leading(rendezvous, _listener.fileno(), CPU, _SECONDS)
    with joined as replicas:
        return replicas and function(replicas, *arguments, **named)


class ReplicaProcesses(ExitStack):
    def __init__(self, count):
        super().__init__()
        self._pools = [self.enter_context(preloaded_process()) for _ in range(count)]
        listening = [pool.submit(_listen) for pool in self._pools]
        self._ports = [each.result() for each in listening]

    def run(self, function, *arguments, late=None, **named):
        """What `function(replicas, ...)` returns in each. The `late` one starts after the rest."""
        rendezvous = Rendezvous(
            address="127.0.0.1",
            port=self._ports[0],
            key=secrets.token_hex(8),
            invited=len(self._pools),
        )

        def start(place):
            return self._pools[place].submit(
                _run, rendezvous, place, late, function, arguments, named
            )

        places = range(len(self._pools))
        running = {place: start(place) for place in places if place != late}
        if late is not None:
            running[0].result()
            running[late] = start(late)
        return [running[place].result() for place in places]
