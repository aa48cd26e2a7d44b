"""Child processes: how many there is room for, and making sure that none outlives its parent."""

import ctypes
import os
import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # a confined child imports this before it locks down, and needs neither
    from multiprocessing.process import BaseProcess
    from subprocess import Popen

_PR_SET_PDEATHSIG = 1


def usable_cores() -> int:
    """On Linux, those that SLURM or `taskset` has left to this process."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def die_with_parent() -> None:
    """Only Linux can do this. Elsewhere, a child learns of it from its closed pipe."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def leave_ending_to_parent() -> None:
    """For a child that shares its parent's terminal: the parent hears Ctrl-C, and ends it."""
    die_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def kill_process(child: "BaseProcess") -> None:
    """Kill and reap a child that `multiprocessing` started."""
    child.kill()
    child.join()


def kill_process_group(leader: "Popen[bytes]") -> None:
    """Kill and reap a program started with `start_new_session`, and kill what it started."""
    if leader.returncode is not None:  # once it is reaped, its id may be another's
        return
    # For a group whose members have all exited, macOS answers with the second of these.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader.pid, signal.SIGKILL)
    leader.wait()
