"""Taking a snapshot away, by the manual's own commands and programs."""

import shlex

import pytest

from selfplay_api.config import Config
from selfplay_league.checkpoints.submission import Submission, write_submission
from selfplay_league.core.plugins import load_plugin
from selfplay_league.wire.jobs import TrainRequest
from tests.support.commands import in_process
from tests.support.networks import new_checkpoint
from tests.support.service import Service
from tests.support.submissions import acting
from tests.test_docs import blocks

PAGE = "docs/export.md"
FEW = {"rating": {"placement_matches": 2}}


@pytest.fixture
def lite(tmp_path):
    with Service(Config(tmp_path / "data")) as service:
        yield service


def test_the_manuals_examples_run_and_the_export_is_admitted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Service(Config(tmp_path / "runs")) as service:
        service.league("cartpole", game="gymnasium:CartPole-v1", **FEW)
        service.client.start("cartpole", TrainRequest(steps=200))
        service.drain()
    _, *downloads = blocks(PAGE, "sh")[0].splitlines()
    *_, printed = [in_process(*shlex.split(line)[1:]) for line in downloads]
    assert "observation: float32 [batch, 4]" in printed
    assert "it samples, by `probabilities`" in printed

    own_loop, in_onnxruntime = blocks(PAGE, "python")
    exec(own_loop, names := {})
    assert names["score"] > 5
    exec(in_onnxruntime, names := {})
    assert names["actions"].shape == (8,)

    with Service(Config(tmp_path / "runs")) as service:
        upload = service.client.submit("cartpole", "ada", tmp_path / "best.onnx")
        service.drain()
        upload = service.client.snapshot(upload.id)
    assert (upload.state, upload.notes) == ("active", [])


def test_a_folder_is_read_with_no_server(tmp_path):
    with Service(Config(tmp_path)) as service:
        service.league(**FEW)
        service.client.start("ttt", TrainRequest(steps=200, seed=4242))
        service.drain()
    shown = {
        ("leaderboard", "ttt"): "main@1",
        ("metrics", "ttt"): "steps_per_second",
        ("provenance", "best"): "4242",
        ("population", "ttt"): "has no [population]",
    }
    for command, text in shown.items():
        assert text in in_process(*command, "--data-dir", tmp_path)


def test_what_cannot_be_exported_is_refused_and_nothing_is_written(lite, tic_tac_toe, tmp_path):
    lite.league(submissions={"source": True, "strict_trial": False}, **FEW)
    ada = lite.client.submit("ttt", "ada", new_checkpoint(tic_tac_toe))
    source = Submission("general", acting("return 0"), {})
    lite.client.submit("ttt", "coder", write_submission(source))
    lite.drain()
    lite.client.enter_variant(ada.id, "search-4", "deep")
    lite.drain()
    file = tmp_path / "model.onnx"
    refusals = {
        "deep": "deep@1: it plays by `search-4`",
        "coder": "is source",
        "random": "is a bot",
    }
    for name, reason in refusals.items():
        assert reason in lite.command("download", "ttt", name, "--onnx", "-o", file, status=1)
    assert "choose one" in lite.command(
        "download", "ttt", "ada", "--onnx", "--state-dict", status=2
    )
    missing = ("download", "ttt", "ada", "--data-dir", tmp_path / "none")
    assert "is no data folder" in lite.command(*missing, status=1)
    assert not file.exists()
    assert not (tmp_path / "none").exists()


def test_a_plugins_network_is_exported_once_its_plugin_is_named(lite, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(blocks("docs/plugins.md", "python")[0])
    lite.plugin = load_plugin("mine.py")
    network = {"module": "Small"}
    lite.league("pole", game="gymnasium:CartPole-v1", plugin="mine", network=network, **FEW)
    lite.client.start("pole", TrainRequest(steps=50))
    lite.drain()
    download = ("download", "pole", "best", "--onnx")
    assert "'Small' is in a plugin; say which with --plugin" in lite.command(*download, status=1)
    assert "Saved main@1.onnx" in lite.command(*download, "--plugin", "mine.py")
