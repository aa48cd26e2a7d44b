import subprocess
import sys

import pytest
import torch

from selfplay_league.core.device import CPU, Device
from selfplay_league.core.errors import BadInput
from selfplay_workers.devices import choose_devices, count_gpus, why_unusable
from selfplay_workers.presence import describe_worker


@pytest.mark.parametrize(
    ("wanted", "jobs", "gpus", "names"),
    [
        ("auto", None, 0, ["cpu"]),
        ("auto", None, 2, ["cuda:0", "cuda:1"]),
        ("auto", 5, 2, ["cuda:0", "cuda:1", "cuda:0", "cuda:1", "cuda:0"]),
        ("auto", 1, 2, ["cuda:0"]),
        ("cuda:1", 3, 2, ["cuda:1"] * 3),
        ("cpu", 3, 2, ["cpu"] * 3),
    ],
)
def test_jobs_take_the_gpus_in_turn(wanted, jobs, gpus, names):
    chosen = choose_devices(wanted, jobs, True, lambda: gpus, prove=lambda _: None)
    assert chosen == [Device(name, True) for name in names]


def test_a_device_that_trains_a_network_passes_its_proof():
    assert why_unusable(Device("cpu", bf16=True)) is None


@pytest.mark.skipif(torch.cuda.is_available(), reason="it needs a GPU that does not work")
def test_a_gpu_that_is_listed_but_runs_no_kernel_is_not_offered():
    told = []
    assert choose_devices("auto", None, False, lambda: 1, on_unusable=told.append) == [CPU]
    [why] = told
    assert why.startswith("cuda:0 cannot run a network: ")
    assert "CUDA" in why or "NVIDIA" in why


def test_sound_gpus_take_the_place_of_a_broken_one_unless_that_was_asked_for():
    def prove(device):
        return "no kernel image is available" if device.name == "cuda:0" else None

    assert choose_devices("auto", 1, False, lambda: 3, prove) == [Device("cuda:1")]
    with pytest.raises(BadInput, match="cuda:0 cannot run a network: no kernel image"):
        choose_devices("cuda:0", None, False, lambda: 3, prove)


@pytest.mark.parametrize(("wanted", "cause"), [("cuda:1", "sees 1 GPUs"), ("gpu", "auto, cpu or")])
def test_a_device_that_is_not_there_is_named(wanted, cause):
    with pytest.raises(BadInput, match=cause):
        choose_devices(wanted, None, False, lambda: 1)


def test_gpus_are_counted_as_torch_counts_them():
    assert count_gpus() == torch.cuda.device_count()


def test_a_worker_serves_only_the_queues_that_it_can():
    assert "train.openspiel.gpu" in describe_worker([Device("cuda:0")]).queues
    assert "train.openspiel.gpu" not in describe_worker([CPU]).queues
    assert {q.split(".")[0] for q in describe_worker([CPU], ["evaluate"]).queues} == {"evaluate"}


def test_the_api_and_the_supervisor_never_load_torch_or_a_game():
    code = (
        "import sys, selfplay_cli.fleet, selfplay_cli.local, selfplay_workers.celery_worker\n"
        "from selfplay_workers.presence import describe_worker; describe_worker([])\n"
        "print({'torch', 'pyspiel'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
