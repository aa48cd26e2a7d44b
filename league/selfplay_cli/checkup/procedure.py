"""A checkup's steps in their order, each within its share of the time."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from selfplay_cli.checkup.cases import CASES, TimedRun, timed_runs
from selfplay_cli.checkup.node import LoadMeter, TorchBuild, describe_machine
from selfplay_cli.checkup.report import Check, Report
from selfplay_cli.checkup.runs import check_learning, time_run
from selfplay_league.core import libraries
from selfplay_league.core.device import CPU, Device
from selfplay_league.core.errors import BadInput, SelfplayError
from selfplay_league.core.faults import describe_error
from selfplay_league.core.processes import usable_cores
from selfplay_workers.devices import choose_devices, why_unusable

# Half a minute short of 8, which leaves time for the last run's server to stop.
_MOST_SECONDS = 450
_TORCH_SECONDS = 90
_NETWORKS_SECONDS = 120
_LEARNING_SECONDS = 90
_LEAST_START_SECONDS = 15
_MOST_START_SECONDS = 70  # of a timed run, which may have to compile its game or make its maps


@dataclass
class Checkup:
    run_seconds: float
    only: str  # the networks and runs whose names have this in them
    on_check: Callable[[Check], None]
    report: Report = field(default_factory=Report, init=False)
    _started: float = field(default_factory=time.monotonic, init=False)
    _uuids: dict[str, str] = field(default_factory=dict, init=False)  # by device

    def run(self, wanted_device: str) -> None:
        self.report.node |= describe_machine()
        if devices := self._sound_devices(wanted_device):
            self.try_devices(devices)
        self.report.seconds = time.monotonic() - self._started

    def try_devices(self, devices: list[Device]) -> None:
        checks_before = len(self.report.checks)
        self._check_networks(devices[0])
        self._check_learning(devices[0])
        for run in timed_runs(devices, usable_cores()):
            self._time(run)
        if len(self.report.checks) == checks_before:
            raise BadInput(f"no network or run has {self.only!r} in its name")

    def _sound_devices(self, wanted: str) -> list[Device]:
        lines, fault = _probe([], _TORCH_SECONDS)
        if not lines:
            self._add(Check(name="torch starts", outcome="FAILED", detail=fault))
            return []
        torch = TorchBuild.model_validate_json(lines[0])
        self.report.node["torch"] = torch.description
        for number, gpu in enumerate(torch.gpus):
            self.report.node[f"cuda:{number}"] = gpu.description
            self._uuids[f"cuda:{number}"] = gpu.uuid

        listed = choose_devices(
            wanted, jobs=None, bf16=False, gpus=lambda: len(torch.gpus), prove=lambda _: None
        )
        if listed == [CPU] and wanted != CPU.name:
            detail = "torch sees no GPU; `--device cpu` tries the CPU instead"
            self._add(Check(name="a GPU is there", outcome="FAILED", detail=detail))
            return []
        with ThreadPoolExecutor() as pool:
            faults = dict(zip(listed, pool.map(why_unusable, listed), strict=True))
        for device, why in faults.items():
            name = f"{device.name} runs kernels"
            self._add(Check(name=name, outcome="FAILED" if why else "passed", detail=why or ""))
        return [device for device in listed if not faults[device]]

    def _check_networks(self, device: Device) -> None:
        cases = [case for case in CASES if self._is_due(f"network: {case}", CASES[case].game)]
        if not cases:
            return
        lines, fault = _probe([device.name, *cases], min(_NETWORKS_SECONDS, self._seconds_left()))
        checks = [Check.model_validate_json(line) for line in lines]
        checks += [Check(name=case, outcome="FAILED", detail=fault) for case in cases[len(lines) :]]
        for check in checks:
            self._add(check.model_copy(update={"name": f"network: {check.name}"}))

    def _check_learning(self, device: Device) -> None:
        name = "a learner learns"
        if self._is_due(name):
            self._attempt(name, lambda: check_learning(device, self._deadline(_LEARNING_SECONDS)))

    def _time(self, run: TimedRun) -> None:
        if not self._is_due(run.name, run.game, self.run_seconds):
            return
        if run.replicas == 1:
            self._add(Check(name=run.name, outcome="skipped", detail="it needs 2 GPUs or cores"))
            return

        def timed() -> str:
            uuids = {self._uuids[slot.name] for slot in run.slots if slot != CPU}
            deadline = self._deadline(2 * self.run_seconds + _MOST_START_SECONDS)
            speed = time_run(run, self.run_seconds, LoadMeter(uuids), deadline)
            self.report.speeds.append(speed)
            replicas = f", in {run.replicas} replicas" if run.replicas else ""
            return f"{speed.steps_per_second:,.0f} steps a second{replicas}"

        self._attempt(run.name, timed)

    def _is_due(self, name: str, game: str | None = None, seconds: float = 0) -> bool:
        """One that was asked for and cannot be run is reported as skipped."""
        if self.only not in name:
            return False
        try:
            if game:
                libraries.require(libraries.library_of(game))
        except BadInput as error:
            self._add(Check(name=name, outcome="skipped", detail=str(error)))
            return False
        if self._seconds_left() < seconds + _LEAST_START_SECONDS:
            detail = "no time was left; `--only` runs it alone"
            self._add(Check(name=name, outcome="skipped", detail=detail))
            return False
        return True

    def _attempt(self, name: str, step: Callable[[], str]) -> None:
        try:
            self._add(Check(name=name, outcome="passed", detail=step()))
        except SelfplayError as error:
            self._add(Check(name=name, outcome="FAILED", detail=str(error)))
        except Exception as error:  # the report is of most use when something breaks
            self._add(Check(name=name, outcome="FAILED", detail=describe_error(error)))

    def _add(self, check: Check) -> None:
        self.report.checks.append(check)
        self.on_check(check)

    def _seconds_left(self) -> float:
        return self._started + _MOST_SECONDS - time.monotonic()

    def _deadline(self, seconds: float) -> float:
        return time.monotonic() + min(seconds, self._seconds_left())


def _probe(arguments: list[str], seconds: float) -> tuple[list[str], str]:
    """The lines that the probe wrote, and why it wrote no more."""
    with tempfile.NamedTemporaryFile() as file:
        command = [sys.executable, "-P", "-m", "selfplay_cli.checkup.probe", file.name, *arguments]
        try:
            ended = subprocess.run(command, capture_output=True, text=True, timeout=seconds)
            fault = f"its process ended with the status {ended.returncode}: {ended.stderr[-300:]}"
        except subprocess.TimeoutExpired:
            fault = f"its process gave no answer in {seconds:.0f} s"
        return Path(file.name).read_text().splitlines(), fault
