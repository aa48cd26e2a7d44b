"""Forming a part's group from those of the invited replicas that come in time."""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache

import torch
import torch.distributed as dist

from selfplay_league.core.device import Device
from selfplay_league.core.errors import Unavailable
from selfplay_league.core.replicas import Rendezvous
from selfplay_league.training.replicas.group import Replicas

_MOST_SECONDS_TO_ARRIVE = 30  # enough for a new process to import torch

log = logging.getLogger(__name__)


@contextmanager
def leading(
    rendezvous: Rendezvous, listener: int, device: Device, seconds: float
) -> Iterator[Replicas]:
    """`listener` is the descriptor of a socket at the rendezvous."""
    store = dist.PrefixStore(rendezvous.key, _server(rendezvous.address, rendezvous.port, listener))
    store.set_timeout(timedelta(seconds=seconds))
    followers = range(1, rendezvous.invited)
    with suppress(dist.DistStoreError):
        arrivals = [_arrival(place) for place in followers]
        store.wait(arrivals, timedelta(seconds=min(seconds, _MOST_SECONDS_TO_ARRIVE)))
    absent = [place for place in followers if not store.check([_arrival(place)])]
    present = [place for place in range(rendezvous.invited) if place not in absent]
    store.set("present", json.dumps(present))
    with _connected(store, Replicas(0, len(present), absent=absent), device, seconds) as replicas:
        yield replicas


@contextmanager
def following(
    rendezvous: Rendezvous, place: int, device: Device, seconds: float
) -> Iterator[Replicas | None]:
    """None if the part has begun without this replica."""
    patience = timedelta(seconds=seconds + _MOST_SECONDS_TO_ARRIVE)
    try:
        client = dist.TCPStore(rendezvous.address, rendezvous.port, timeout=patience)
        store = dist.PrefixStore(rendezvous.key, client)
        store.set(_arrival(place), "")
        present = json.loads(store.get("present"))
    except dist.DistError as error:
        leader = f"{rendezvous.address} port {rendezvous.port}"
        raise Unavailable(f"the leader does not answer at {leader} ({error})") from None
    if place not in present:
        yield None
        return
    replicas = Replicas(present.index(place), len(present))
    with _connected(store, replicas, device, seconds):
        yield replicas


@cache
def _server(address: str, port: int, listener: int) -> dist.TCPStore:
    """One serves all of a process's parts, since torch may keep an old one alive and accepting.

    Without a socket of ours, it would listen on every address.
    """
    return dist.TCPStore(
        address, port, is_master=True, wait_for_workers=False, master_listen_fd=os.dup(listener)
    )


def _arrival(place: int) -> str:
    return f"arrived/{place}"


@contextmanager
def _connected(
    store: dist.Store, replicas: Replicas, device: Device, seconds: float
) -> Iterator[Replicas]:
    backend = "gloo"
    if device.name != "cpu":
        # Counts travel over gloo, so it is there that a replica waits for a slow or lost one.
        backend = "cpu:gloo,cuda:nccl"
        torch.cuda.set_device(device.name)  # or every replica would open NCCL on cuda:0
    try:
        if replicas.connected:
            dist.init_process_group(
                backend,
                store=store,
                rank=replicas.rank,
                world_size=replicas.count,
                timeout=timedelta(seconds=seconds),
            )
    except RuntimeError as error:
        log.warning("the replicas cannot reach each other: %s", error)
        replicas.broken = True
    try:
        yield replicas
    except Exception:
        replicas.broken = True
        raise
    finally:
        if group := dist.group.WORLD:
            if replicas.broken:
                group.abort()  # NCCL's orderly end waits for all the others
            dist.destroy_process_group()
