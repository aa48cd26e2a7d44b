"""The checkup's work that starts torch, as a program, so that a hung GPU can be left behind.

`probe FILE` describes torch and its GPUs, and `probe FILE DEVICE CASE...` checks those networks.
It writes a line of JSON for each finding as soon as it has it.
"""

import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import torch

from selfplay_cli.checkup.cases import CASES
from selfplay_cli.checkup.networks import NetworkFindings, examine
from selfplay_cli.checkup.node import Gpu, TorchBuild
from selfplay_cli.checkup.report import Check
from selfplay_league.core.device import Device
from selfplay_league.core.faults import describe_error
from selfplay_league.core.records import Record

# cuDNN computes with 10 bits of mantissa unless told otherwise, and bfloat16 has 7. A gradient is
# further off, since rounding switches some ReLUs on or off. A misplaced row gives a gap near 1.
_LARGEST_OUTPUT_GAP = {"float32": 0.01, "bfloat16": 0.05}
_LARGEST_GRADIENT_GAP = {"float32": 0.1, "bfloat16": 0.3}


def describe_torch() -> TorchBuild:
    cuda = f"for CUDA {torch.version.cuda}" if torch.version.cuda else "with no CUDA"
    gpus = [_describe_gpu(number) for number in range(torch.cuda.device_count())]
    return TorchBuild(description=f"{torch.__version__}, {cuda}", gpus=gpus)


def _describe_gpu(number: int) -> Gpu:
    try:
        found = torch.cuda.get_device_properties(number)
    except RuntimeError as error:
        return Gpu(uuid="", description=str(error))
    memory = f"{found.total_memory / 2**30:.0f} GB"
    description = f"{found.name}, {memory}, capability {found.major}.{found.minor}"
    return Gpu(uuid=f"GPU-{found.uuid}", description=description)


def check_network(name: str, device_name: str) -> Check:
    case = CASES[name]
    device = Device(device_name, case.bf16)
    count_waits = _count_no_waits if device_name == "cpu" else _count_cuda_waits
    try:
        findings = examine(case, device, count_waits)
    except Exception as error:
        return Check(name=name, outcome="FAILED", detail=describe_error(error))
    return judge(name, findings, device)


def judge(name: str, findings: NetworkFindings, device: Device) -> Check:
    precision = "bfloat16" if device.bf16 else "float32"
    expected_waits = 0 if device.name == "cpu" else 1
    waits = {
        "an act": findings.act_waits,
        "a frozen group's act": findings.frozen_waits,
        "an update": findings.update_waits,
    }
    passed = (
        findings.output_gap <= _LARGEST_OUTPUT_GAP[precision]
        and findings.gradient_gap <= _LARGEST_GRADIENT_GAP[precision]
        and all(count in (None, expected_waits) for count in waits.values())
    )
    details = [
        f"outputs are {findings.output_gap:.1e} from the CPU's float32, "
        f"and gradients {findings.gradient_gap:.1e}",
        *(f"waits in {where}: {count}" for where, count in waits.items() if count is not None),
    ]
    return Check(name=name, outcome="passed" if passed else "FAILED", detail="; ".join(details))


def _count_no_waits(work: Callable[[], object]) -> int:
    """A CPU has no queue to wait for."""
    work()
    return 0


def _count_cuda_waits(work: Callable[[], object]) -> int:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.cuda.set_sync_debug_mode("warn")
        try:
            work()
        finally:
            torch.cuda.set_sync_debug_mode("default")
    return sum("called a synchronizing CUDA operation" in str(each.message) for each in caught)


def _findings(arguments: list[str]) -> Iterator[Record]:
    if not arguments:
        yield describe_torch()
        return
    device_name, *names = arguments
    for name in names:
        yield check_network(name, device_name)


if __name__ == "__main__":
    torch.set_num_threads(1)
    with Path(sys.argv[1]).open("w") as file:
        for finding in _findings(sys.argv[2:]):
            print(finding.model_dump_json(), file=file, flush=True)
