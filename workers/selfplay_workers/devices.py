"""Choosing devices without starting CUDA in this process."""

import re
import subprocess
import sys
from collections.abc import Callable

from selfplay_league.core.device import Device
from selfplay_league.core.errors import BadInput


def count_gpus() -> int:
    probe = [sys.executable, "-P", "-c", "import torch; print(torch.cuda.device_count())"]
    answer = subprocess.run(probe, capture_output=True, text=True)
    if answer.returncode:
        raise BadInput(f"torch does not start: {answer.stderr.strip()[-300:]}")
    return int(answer.stdout.split()[-1])


def choose_devices(
    wanted: str, jobs: int | None, bf16: bool, gpus: Callable[[], int] = count_gpus
) -> list[Device]:
    """A device for each job that runs at once: one per GPU up to `jobs`, or `jobs` on the CPU."""
    named = re.fullmatch(r"auto|cpu|cuda:(\d+)", wanted)
    if not named:
        raise BadInput(f"the device is auto, cpu or cuda:N, not {wanted!r}")
    count = 0 if wanted == "cpu" else gpus()
    if named[1] and int(named[1]) >= count:
        raise BadInput(f"there is no {wanted}: torch sees {count} GPUs; try --device auto")
    if not count:
        return [Device("cpu", bf16)] * (jobs or 1)
    numbers = [int(named[1])] if named[1] else range(count)
    return [Device(f"cuda:{number}", bf16) for number in numbers[:jobs]]
