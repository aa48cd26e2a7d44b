"""Limiting what a submission allocates, whatever the libraries under it have already taken."""

import resource
from pathlib import Path

from selfplay_league.policies.confined import libraries


def limit_memory(pid: int, memory_mb: int) -> None:
    """Allow a process `memory_mb` more than it holds now. It cannot raise the limits again."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    status = dict(line.split(":", 1) for line in lines)
    allowed = memory_mb * 2**20
    data = _bytes(status["VmData"]) + allowed
    # The limit on data is the one that a policy meets. Shared and read-only pages escape it, so
    # the address space is bounded too, with room for libraries that load later.
    address_space = _bytes(status["VmSize"]) + allowed + libraries.mapped_bytes()
    for kind, most in ((resource.RLIMIT_DATA, data), (resource.RLIMIT_AS, address_space)):
        _, ceiling = resource.prlimit(pid, kind)
        limit = most if ceiling == resource.RLIM_INFINITY else min(most, ceiling)
        resource.prlimit(pid, kind, (limit, limit))


def _bytes(size: str) -> int:
    return int(size.removesuffix("kB")) * 1024
