"""Doing something in a child process that has only so much memory and time."""

import multiprocessing
import os
import pickle
import resource
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TypeVar

import torch

from selfplay_league.core.errors import BadInput, SelfplayError
from selfplay_league.core.processes import kill_process, leave_ending_to_parent

T = TypeVar("T")


def capped(work: Callable[[], T], memory: int, seconds: float) -> T:
    """`memory` is in bytes, beyond what this process holds. Only Linux enforces it."""
    # A fork, so that the child need not import torch again, and has the league's plugin.
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    child = context.Process(target=_serve, args=(work, memory, theirs), daemon=True)
    child.start()
    theirs.close()
    try:
        if not ours.poll(seconds):
            raise BadInput(f"reading the file takes more than {seconds:.0f} seconds")
        outcome: T | SelfplayError = pickle.loads(ours.recv_bytes())  # our own code wrote it
    except (EOFError, OSError):
        raise BadInput(
            f"reading the file crashed, or needs more than {memory >> 20:,} MiB of memory"
        ) from None
    finally:
        ours.close()
        kill_process(child)
        child.close()
    if isinstance(outcome, SelfplayError):
        raise outcome
    return outcome


def _serve(work: Callable[[], object], memory: int, pipe: Connection) -> None:
    leave_ending_to_parent()
    torch.set_num_threads(1)  # the parent's thread pool did not come along
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        held = int(Path("/proc/self/statm").read_text().split()[0]) * os.sysconf("SC_PAGE_SIZE")
        limits = [each for each in resource.getrlimit(resource.RLIMIT_AS) if each >= 0]
        limit = min([held + memory, *limits])
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    try:
        outcome = work()
    except SelfplayError as error:
        outcome = error
    except Exception as error:  # the same bytes would do the same again, so it is a refusal
        if isinstance(error, MemoryError) or "allocate memory" in str(error):
            outcome = BadInput(f"reading the file needs more than {memory >> 20:,} MiB of memory")
        else:
            outcome = BadInput(f"the file cannot be read: {type(error).__name__}: {error!s:.300}")
    pipe.send_bytes(pickle.dumps(outcome))
