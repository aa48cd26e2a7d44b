"""Choosing devices, and proving them, without starting CUDA in this process."""

import logging
import re
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice

from selfplay_league.core.device import Device
from selfplay_league.core.errors import BadInput

_PROOF_SECONDS = 120  # a wedged GPU never answers

log = logging.getLogger(__name__)


def count_gpus() -> int:
    """As the driver lists them, whether or not they can run a kernel."""
    probe = [sys.executable, "-P", "-c", "import torch; print(torch.cuda.device_count())"]
    answer = subprocess.run(probe, capture_output=True, text=True)
    if answer.returncode:
        raise BadInput(f"torch does not start: {answer.stderr.strip()[-300:]}")
    return int(answer.stdout.split()[-1])


def why_unusable(device: Device) -> str | None:
    """Train a tiny network there, in a process of its own. None if that worked."""
    proof = [sys.executable, "-P", "-m", "selfplay_workers.device_proof", device.name]
    if device.bf16:
        proof.append("bf16")
    try:
        answer = subprocess.run(proof, capture_output=True, text=True, timeout=_PROOF_SECONDS)
    except subprocess.TimeoutExpired:
        return f"it gave no answer in {_PROOF_SECONDS} s"
    if not answer.returncode:
        return None
    return answer.stdout.strip()[-300:] or f"its test ended with the status {answer.returncode}"


def choose_devices(
    wanted: str,
    jobs: int | None,
    bf16: bool,
    gpus: Callable[[], int] = count_gpus,
    prove: Callable[[Device], str | None] = why_unusable,
    on_unusable: Callable[[str], None] = lambda _: None,
    default_cpu_jobs: int = 1,
) -> list[Device]:
    """A device for each job that runs at once: the GPUs in turn, or else the CPU.

    Without `jobs`, each GPU gets one job, and the CPU `default_cpu_jobs`.
    `auto` passes over a GPU that fails its proof, and tells `on_unusable` why.
    """
    listed = [Device(name, bf16) for name in _gpu_names(wanted, gpus)]
    with ThreadPoolExecutor() as pool:
        faults = list(pool.map(prove, listed))
    usable = []
    for device, fault in zip(listed, faults, strict=True):
        if not fault:
            usable.append(device)
            continue
        why = f"{device.name} cannot run a network: {fault}"
        if wanted != "auto":
            raise BadInput(f"{why}; install a torch that suits its driver, or try --device cpu")
        log.warning("%s; it gets no jobs", why)
        on_unusable(why)
    if not usable:
        return [Device("cpu", bf16)] * (jobs or default_cpu_jobs)
    return list(islice(cycle(usable), jobs or len(usable)))


def _gpu_names(wanted: str, gpus: Callable[[], int]) -> list[str]:
    if not re.fullmatch(r"auto|cpu|cuda:\d+", wanted):
        raise BadInput(f"the device is auto, cpu or cuda:N, not {wanted!r}")
    if wanted == "cpu":
        return []
    names = [f"cuda:{number}" for number in range(gpus())]
    if wanted == "auto":
        return names
    number = int(wanted.removeprefix("cuda:"))
    if number >= len(names):
        raise BadInput(f"there is no {wanted}: torch sees {len(names)} GPUs; try --device auto")
    return [names[number]]
