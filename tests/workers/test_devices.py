import subprocess
import sys

import pytest
import torch

from selfplay_league.core.device import CPU, Device
from selfplay_league.core.errors import BadInput
from selfplay_workers.devices import choose_devices, count_gpus
from selfplay_workers.presence import describe_worker


@pytest.mark.parametrize(
    ("wanted", "jobs", "gpus", "names"),
    [
        ("auto", None, 0, ["cpu"]),
        ("auto", None, 2, ["cuda:0", "cuda:1"]),
        ("auto", 5, 2, ["cuda:0", "cuda:1"]),
        ("auto", 1, 2, ["cuda:0"]),
        ("cuda:1", 3, 2, ["cuda:1"]),
        ("cpu", 3, 2, ["cpu"] * 3),
    ],
)
def test_a_gpu_gets_one_job_at_a_time(wanted, jobs, gpus, names):
    assert choose_devices(wanted, jobs, True, lambda: gpus) == [Device(n, True) for n in names]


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
