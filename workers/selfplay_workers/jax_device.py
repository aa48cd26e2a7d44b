"""Keeping JAX, which Pgx's games and some plugins run on, to the device of a job's slot."""

import os
from functools import cache
from importlib import import_module
from importlib.util import find_spec

from selfplay_league.core.device import Device


@cache
def confine_jax(device: Device) -> None:
    """Left alone, JAX takes a thread for each core, and most of the memory of every GPU.

    It reads its settings once, as it starts, so this must come before any game or plugin.
    """
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ.setdefault("PJRT_NPROC", "1")
    kind, _, number = device.name.partition(":")
    if kind == "cpu":
        os.environ.setdefault("JAX_PLATFORMS", "cpu")
    elif find_spec("jax"):
        # No variable does this, except the one that would hide the other GPUs from torch too.
        import_module("jax").config.update("jax_cuda_visible_devices", number)
