"""What a checkup has found, and the page that says so."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from selfplay_league.core.printable import printable
from selfplay_league.core.records import Record

_LONGEST_CELL = 600


class Check(Record):
    name: str
    outcome: Literal["passed", "FAILED", "skipped"]
    detail: str


class Load(NamedTuple):
    """Of the machine, by a run. The GPU's figures are None if `nvidia-smi` gave none."""

    cores: float
    gpu_percent: float | None  # the mean over the run's GPUs
    gpu_megabytes: float | None  # on the fullest of them


class Speed(NamedTuple):
    name: str
    steps_per_second: float
    load: Load


@dataclass
class Report:
    node: dict[str, str] = field(default_factory=dict)
    checks: list[Check] = field(default_factory=list)
    speeds: list[Speed] = field(default_factory=list)
    seconds: float | None = None  # that it took, once it is complete

    @property
    def failures(self) -> list[Check]:
        return [check for check in self.checks if check.outcome == "FAILED"]

    @property
    def verdict(self) -> str:
        if self.seconds is None:
            return "The checkup was stopped before its end."
        skipped = sum(check.outcome == "skipped" for check in self.checks)
        failed = len(self.failures)
        passed = len(self.checks) - skipped - failed
        return f"{passed} passed, {failed} failed and {skipped} skipped, in {self.seconds:.0f} s."

    def markdown(self) -> str:
        checks = [(check.name, check.outcome, check.detail) for check in self.checks]
        speed_header = ("Run", "Steps a second", "Cores busy", "GPU busy", "GPU memory")
        sections = [
            "# selfplay checkup",
            self.verdict,
            "## Node",
            _table(("Part", "Found"), list(self.node.items())),
            "## Checks",
            _table(("Check", "Outcome", "Detail"), checks),
            "## Speeds",
            _table(speed_header, [_speed_row(speed) for speed in self.speeds]),
        ]
        return "\n\n".join(sections) + "\n"


def _speed_row(speed: Speed) -> list[str]:
    load = speed.load
    row = [speed.name, f"{speed.steps_per_second:,.0f}", f"{load.cores:.1f}"]
    if load.gpu_percent is None:
        return [*row, "-", "-"]
    return [*row, f"{load.gpu_percent:.0f}%", f"{load.gpu_megabytes:,.0f} MB"]


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(_cell, line))} |" for line in lines)


def _cell(text: str) -> str:
    return printable(text[:_LONGEST_CELL], " ").replace("|", "\\|")
