import subprocess
import sys

import pytest

PROGRAM = """
import os, sys
from selfplay_league.core.device import Device
from selfplay_workers.jax_device import confine_jax
confine_jax(Device(sys.argv[1]))
import jax
gpus = jax.config.values["jax_cuda_visible_devices"]
print(jax.config.jax_platforms, gpus, os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"])
"""


@pytest.mark.parametrize(
    ("device", "settings"), [("cpu", "cpu all false"), ("cuda:3", "None 3 false")]
)
def test_jax_is_told_of_the_slots_device_alone_and_to_take_memory_as_it_needs(device, settings):
    told = subprocess.check_output([sys.executable, "-c", PROGRAM, device], text=True)
    assert told.strip() == settings
