import math
import os
import re
from pathlib import Path

import pytest
import torch

from selfplay_cli.checkup.cases import CASES, timed_runs
from selfplay_cli.checkup.networks import NetworkFindings
from selfplay_cli.checkup.node import LoadMeter
from selfplay_cli.checkup.probe import judge
from selfplay_cli.checkup.procedure import Checkup
from selfplay_cli.checkup.report import Check, Report
from selfplay_cli.checkup.runs import RunFailed, time_run
from selfplay_league.core.device import CPU, Device
from selfplay_league.core.processes import usable_cores
from selfplay_league.wire.leagues import LeagueRequest
from tests.league.training.test_part import needs_gpu
from tests.support.commands import in_process

GPU = Device("cuda:0")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def report_of_command(*arguments, status=0):
    in_process("checkup", *arguments, status=status)
    [report] = Path.cwd().iterdir()
    return report.read_text()


def report_of_steps(only):
    """Without the processes that find the devices first."""
    checkup = Checkup(run_seconds=1, only=only, on_check=lambda _: None)
    checkup.try_devices([CPU])
    return checkup.report


def test_networks_are_compared_with_the_cpus_float32():
    report = report_of_command("--device", "cpu", "--only", "network: board")
    assert "3 passed, 0 failed and 0 skipped" in report
    assert torch.__version__ in report
    gap = re.search(r"board, bf16 \| passed \| outputs are (\S+)", report)[1]
    assert 0 < float(gap) < 0.05


def test_the_network_that_neural_mmo_trains_by_default_is_among_them():
    case = CASES["nmmo, defaults"]
    assert case.settings == LeagueRequest(name="new", game=case.game).network
    assert case.settings.layer_norm


@pytest.mark.usefixtures("worker_in_this_process")
def test_a_learner_is_trained_and_then_played():
    report = report_of_steps("learns").markdown()
    assert int(re.search(r"passed \| after 90,000 steps it wins (\d+)%", report)[1]) >= 70


@pytest.mark.parametrize("run", ["replicas", "2 jobs"])
def test_a_run_through_the_service_is_timed(run):
    if run == "replicas" and usable_cores() < 2:
        pytest.skip("it needs two cores")
    report = report_of_steps(run)
    [check] = report.checks
    assert check.outcome == "passed", check.detail
    assert re.search(rf"{run} \| [1-9][\d,]* \|", report.markdown())
    assert ("in 2 replicas" in check.detail) == (run == "replicas")


@needs_gpu
def test_every_check_passes_on_a_gpu():
    assert " 0 failed" in report_of_command("--seconds", 3)


@pytest.mark.skipif(torch.cuda.is_available(), reason="it needs a machine with no GPU")
def test_a_missing_gpu_is_a_failure_with_a_report():
    assert "| a GPU is there | FAILED | torch sees no GPU" in report_of_command(status=1)


def test_what_finds_no_time_is_listed_as_skipped(monkeypatch):
    monkeypatch.setattr("selfplay_cli.checkup.procedure._MOST_SECONDS", 0)
    checks = report_of_steps(only="").checks
    assert {check.outcome for check in checks} == {"skipped"}
    assert {"network: gru", "a learner learns", "connect four, wide"} < {c.name for c in checks}


def test_a_run_that_outlasts_its_time_says_so():
    run = timed_runs([CPU], cores=2)[0]
    with pytest.raises(RunFailed, match="its time ran out"):
        time_run(run, 5, LoadMeter([]), deadline=0)


@pytest.mark.usefixtures("worker_in_this_process")
def test_a_run_that_fails_says_why():
    run = timed_runs([CPU], cores=2)[0]
    with pytest.raises(RunFailed, match="no_such_game"):
        time_run(run._replace(game="openspiel:no_such_game"), 5, LoadMeter([]), math.inf)


def test_an_earlier_report_is_not_overwritten(tmp_path):
    (tmp_path / "report.md").write_text("mine")
    assert "exists" in in_process("checkup", "-o", tmp_path / "report.md", status=1)
    assert (tmp_path / "report.md").read_text() == "mine"


@pytest.mark.parametrize(
    "fault",
    [
        {"output_gap": 0.02},
        {"gradient_gap": math.nan},
        {"act_waits": 2},
        {"act_waits": 0},  # which would mean that waits go uncounted
        {"frozen_waits": 3},
        {"update_waits": 5},
    ],
)
def test_a_network_fails_by_any_wrong_number_or_extra_wait(fault):
    sound = NetworkFindings(1e-4, 1e-3, act_waits=1, frozen_waits=None, update_waits=1)
    assert judge("board", sound, GPU).outcome == "passed"
    assert judge("board", sound._replace(**fault), GPU).outcome == "FAILED"


def test_only_the_runs_own_gpus_are_measured(tmp_path, monkeypatch):
    lines = ["GPU-a, 80, 900", "GPU-b, 40, 1200", "GPU-other, 0, 70000", "GPU-split, [N/A], 5"]
    script = tmp_path / "nvidia-smi"
    script.write_text("\n".join(["#!/bin/sh", *(f"echo '{line}'" for line in lines)]))
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    meter = LoadMeter(["GPU-a", "GPU-b", "GPU-split"])
    meter.sample()
    meter.sample()
    assert (meter.mean().gpu_percent, meter.mean().gpu_megabytes) == (60, 1200)


def test_an_errors_text_stays_in_its_cell():
    report = Report(checks=[Check(name="x", outcome="FAILED", detail="a | b\n# c")])
    assert "| x | FAILED | a \\| b # c |" in report.markdown().splitlines()
