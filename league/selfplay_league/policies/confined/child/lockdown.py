"""Giving up, for good, everything that a policy has no need of."""

import ctypes
import os
import resource
import struct
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from selfplay_league.core.processes import die_with_parent
from selfplay_league.policies.confined.child.landlock import restrict_files

_OPEN_FILES = 64
_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITIES_VERSION = 0x20080522


def lock_down(parent: int, readable: Sequence[str], writable: str, file_bytes: int) -> None:
    """Raises `OSError` if any guard cannot be set. It must run while there is only one thread.

    The parent limits the memory, once the libraries have loaded.
    """
    try:
        from selfplay_league.policies.confined.child.seccomp import restrict_calls
    except (ImportError, RuntimeError) as error:
        raise OSError(f"seccomp needs pyseccomp and the system's libseccomp: {error}") from None

    with suppress(OSError):  # should the machine run out of memory, this process goes first
        Path("/proc/self/oom_score_adj").write_text("1000")
    for kind, most in (
        (resource.RLIMIT_FSIZE, file_bytes),
        (resource.RLIMIT_NOFILE, _OPEN_FILES),
        (resource.RLIMIT_CORE, 0),
    ):
        _, ceiling = resource.getrlimit(kind)
        limit = most if ceiling == resource.RLIM_INFINITY else min(most, ceiling)
        resource.setrlimit(kind, (limit, limit))
    _drop_privileges()
    die_with_parent()
    if os.getppid() != parent:
        raise OSError("the parent has already gone")
    restrict_files(readable, writable)
    restrict_calls()


def _drop_privileges() -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    no_capabilities = bytes(24)
    header = ctypes.create_string_buffer(struct.pack("=Ii", _CAPABILITIES_VERSION, 0))
    flag = map(ctypes.c_ulong, (1, 0, 0, 0))
    if libc.capset(header, no_capabilities) or libc.prctl(_PR_SET_NO_NEW_PRIVS, *flag):
        raise OSError(f"cannot drop privileges: {os.strerror(ctypes.get_errno())}")
