"""A fleet whose workers each have a network namespace, as if each were a machine.

It changes the network that it runs in, so it belongs inside a namespace of its own.
"""

import shlex
import subprocess
from pathlib import Path

from tests.support import servers
from tests.support.commands import SELFPLAY
from tests.support.fleet import Fleet
from tests.support.processes import Process
from tests.support.waiting import until

OWN_NETWORK = ["unshare", "--net", "--map-root-user"]

# Workers reach the service on one network, and each other on a second.
_SUBNETS = {"service": "10.77.1", "replicas": "10.77.2"}


def _ip(words, inside=()):
    subprocess.run([*inside, "ip", *words.split()], check=True)


def _namespace(process="self"):
    return Path(f"/proc/{process}/ns/net").readlink()


class SeparateFleet(Fleet):
    host = f"{_SUBNETS['service']}.1"

    def __init__(self, folder, **options):
        redis = servers.Redis()
        redis.host = self.host
        database = f"sqlite:///{folder}/fleet.db"
        super().__init__(
            folder, 0, processes=1, redis=redis, SELFPLAY_DATABASE_URL=database, **options
        )
        self._machines = {}

    def _start(self):
        links = subprocess.check_output(["ip", "-oneline", "link", "show", "up"])
        assert not links, f"run it under `{shlex.join(OWN_NETWORK)}`"
        _ip("link set lo up")
        for network in _SUBNETS:
            _ip(f"link add name {network} up type bridge")
        _ip(f"address add {self.host}/24 dev service")
        super()._start()

    def start_worker(self, name, *arguments, **more):
        if name not in self._machines:
            self._machines[name] = self._new_machine(name)
        until(lambda: name not in self.live_workers(), "an earlier one to be missed")
        return super().start_worker(name, *arguments, command=self._machines[name], **more)

    def plug(self, name, network, state):
        """Set the worker's cable to that network `up` or `down`."""
        _ip(f"link set {name}-{network} {state}")

    def _new_machine(self, name):
        """The `selfplay` command of a new namespace."""
        holder = Process(["unshare", "--net", "sleep", "infinity"], self.folder / "machines.log")
        self.callback(holder.kill)
        pid = holder.popen.pid
        until(lambda: _namespace(pid) != _namespace(), "a namespace")
        inside = ["nsenter", f"--net=/proc/{pid}/ns/net"]
        _ip("link set lo up", inside)
        for network, subnet in _SUBNETS.items():
            _ip(f"link add name {name}-{network} type veth peer name {network} netns {pid}")
            _ip(f"link set {name}-{network} master {network} up")
            _ip(f"address add {subnet}.{len(self._machines) + 2}/24 dev {network}", inside)
            _ip(f"link set {network} up", inside)
        command = self.folder / f"selfplay-on-{name}"
        command.write_text(f'#!/bin/sh\nexec {shlex.join([*inside, str(SELFPLAY)])} "$@"\n')
        command.chmod(0o755)
        return command
