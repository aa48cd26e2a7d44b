"""What a node has, and how busy it is."""

import platform
import shutil
import subprocess
from collections.abc import Collection, Sequence
from contextlib import suppress
from importlib.metadata import version
from statistics import fmean

import psutil

from selfplay_cli.checkup.report import Load
from selfplay_league.core import libraries
from selfplay_league.core.processes import usable_cores
from selfplay_league.core.records import Record

_QUERY_SECONDS = 5


class Gpu(Record):
    uuid: str  # by which `nvidia-smi` knows it, whatever CUDA_VISIBLE_DEVICES says
    description: str


class TorchBuild(Record):
    description: str
    gpus: list[Gpu]


def describe_machine() -> dict[str, str]:
    """Nothing here names the host or its user."""
    games = libraries.installed()
    del games["plugin"]
    drivers = {driver for [driver] in _query_gpus("driver_version")}
    return {
        "selfplay": version("selfplay-league"),
        "System": f"{platform.platform()}, Python {platform.python_version()}",
        "Cores": f"{usable_cores()} usable, of {psutil.cpu_count()}",
        "Memory": f"{psutil.virtual_memory().total / 2**30:.0f} GB",
        "Games": ", ".join(f"{name} {release}" for name, release in games.items()),
        "NVIDIA driver": ", ".join(sorted(drivers)) or "none found",
    }


class LoadMeter:
    """Of this process with all that it has started, and of some GPUs with whatever runs on them."""

    def __init__(self, gpu_uuids: Collection[str]) -> None:
        self._gpu_uuids = gpu_uuids
        self._processes: dict[int, psutil.Process] = {}  # each remembers when it was last read
        self._samples: list[Load] = []

    def sample(self) -> None:
        cores = self._cores_busy()
        rows = _query_gpus("uuid", "utilization.gpu", "memory.used") if self._gpu_uuids else []
        # A partitioned GPU answers [N/A].
        figures = [
            (float(percent), float(megabytes))
            for uuid, percent, megabytes in rows
            if uuid in self._gpu_uuids and percent.isdigit() and megabytes.isdigit()
        ]
        self._samples.append(_combined(cores, figures))

    def mean(self) -> Load:
        samples = self._samples[1:]  # the first only sets the processes' clocks
        figures = [
            (each.gpu_percent, each.gpu_megabytes)
            for each in samples
            if each.gpu_percent is not None and each.gpu_megabytes is not None
        ]
        return _combined(fmean(each.cores for each in samples), figures)

    def _cores_busy(self) -> float:
        own = psutil.Process()
        percent = 0.0
        for process in (own, *own.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                percent += self._processes.setdefault(process.pid, process).cpu_percent()
        return percent / 100


def _combined(cores: float, gpu_figures: Sequence[tuple[float, float]]) -> Load:
    if not gpu_figures:
        return Load(cores, None, None)
    percents, megabytes = zip(*gpu_figures, strict=True)
    return Load(cores, fmean(percents), max(megabytes))


def _query_gpus(*fields: str) -> list[list[str]]:
    """A row for each GPU. There are none if the driver is missing or does not answer."""
    if not shutil.which("nvidia-smi"):
        return []
    command = ["nvidia-smi", f"--query-gpu={','.join(fields)}", "--format=csv,noheader,nounits"]
    try:
        answer = subprocess.check_output(command, text=True, timeout=_QUERY_SECONDS)
    except subprocess.SubprocessError:
        return []
    rows = [line.split(", ") for line in answer.splitlines()]
    return [row for row in rows if len(row) == len(fields)]
