"""What a worker offers to replicas: cores or GPUs, and a network interface."""

import socket
from collections.abc import Sequence
from typing import NamedTuple

import psutil

from selfplay_league.core.device import Device
from selfplay_league.core.errors import BadInput
from selfplay_league.core.names import unknown
from selfplay_league.core.processes import usable_cores
from selfplay_league.wire.fleet import WorkerReport

_LOOPBACK = "127.0.0.1"


class Interface(NamedTuple):
    name: str
    address: str


class ReplicaRoom(NamedTuple):
    devices: list[Device]  # one for each replica
    interface: Interface
    joins_others: bool

    @property
    def has_followers(self) -> bool:
        """Whether it can ever be asked to run a replica other than a leader."""
        return self.joins_others or len(self.devices) > 1

    def added_to(self, report: WorkerReport) -> WorkerReport:
        fields = {
            "replica_devices": [device.name for device in self.devices],
            "replica_address": self.interface.address,
            "joins_others": self.joins_others,
        }
        return report.model_copy(update=fields)


def replica_room(
    slots: Sequence[Device], cores: int | None = None, interface: str | None = None
) -> ReplicaRoom:
    """Without an `interface`, replicas stay on loopback, and so on this worker."""
    # NCCL refuses two replicas on one GPU.
    gpus = list(dict.fromkeys(device for device in slots if device.name != "cpu"))
    devices = gpus or [slots[0]] * (cores or usable_cores())
    return ReplicaRoom(devices, find_interface(interface), joins_others=interface is not None)


def find_interface(name: str | None = None) -> Interface:
    """Unnamed, the loopback."""
    interfaces = [
        Interface(each, address.address)
        for each, addresses in psutil.net_if_addrs().items()
        for address in addresses
        if address.family == socket.AF_INET
    ]
    for interface in interfaces:
        if interface.name == name or (name is None and interface.address == _LOOPBACK):
            return interface
    names = [interface.name for interface in interfaces]
    raise BadInput(unknown("network interface with an IPv4 address", name or "loopback", names))
