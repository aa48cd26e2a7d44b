"""Real replicas, in processes that are kept for many tests."""

import multiprocessing
import os
import secrets
import socket
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack

import torch

from selfplay_league.core.device import CPU
from selfplay_league.core.replicas import Rendezvous
from selfplay_league.training.replicas import joining
from selfplay_workers.replica_room import find_interface

_SECONDS = 120
_listener = None


def _listen():
    global _listener
    torch.set_num_threads(1)
    os.environ["GLOO_SOCKET_IFNAME"] = find_interface().name
    _listener = socket.create_server(("127.0.0.1", 0))
    return _listener.getsockname()[1]


def _run(rendezvous, place, seconds_to_arrive, function, arguments, named):
    joining._MOST_SECONDS_TO_ARRIVE = seconds_to_arrive
    if place:
        joined = joining.following(rendezvous, place, CPU, _SECONDS)
    else:
        joined = joining.leading(rendezvous, _listener.fileno(), CPU, _SECONDS)
    with joined as replicas:
        return replicas and function(replicas, *arguments, **named)


class ReplicaProcesses(ExitStack):
    def __init__(self, count):
        super().__init__()
        spawn = multiprocessing.get_context("spawn")
        self._pools = [self.enter_context(ProcessPoolExecutor(1, spawn)) for _ in range(count)]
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
        seconds_to_arrive = _SECONDS if late is None else 3

        def start(place):
            work = function, arguments, named
            return self._pools[place].submit(_run, rendezvous, place, seconds_to_arrive, *work)

        places = range(len(self._pools))
        running = {place: start(place) for place in places if place != late}
        if late is not None:
            running[0].result()
            running[late] = start(late)
        return [running[place].result() for place in places]
