import gzip
import io
import os
import pickle
import signal
import threading
import warnings
import zipfile
from pathlib import Path

import pytest
import safetensors.torch
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import fuzz
from selfplay_league.checkpoints.checkpoint import write_checkpoint
from selfplay_league.checkpoints.uploads.capped import capped
from selfplay_league.checkpoints.uploads.conversion import Upload, convert, examine
from selfplay_league.checkpoints.uploads.formats import NotAPolicy, SourceSubmission
from selfplay_league.core.errors import BadInput
from selfplay_league.core.plugins import Plugin
from selfplay_league.games.game import open_game
from tests.support.networks import edited, new_learner
from tests.support.theirs import (
    CARTPOLE,
    Calls,
    converted,
    exported,
    named_game,
    ppo_agent,
    saved,
)

STATE = ppo_agent().state_dict()
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 9\n"


def zipped(members, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def members_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def torchscript():
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.jit.save(torch.jit.trace(torch.nn.Linear(4, 2), torch.ones(4)), file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (LFS, "Git LFS pointer.*git lfs pull"),
        (b"\xef\xbb\xbf" + LFS.replace(b"\n", b"\r\n"), "Git LFS pointer"),
        (b"\n\n  <!doctype HTML><html>", "HTML page"),
        (b'<?xml version="1.0"?><Error>', "failed download"),
        (b"import numpy\r\ndef make_policy(role, weights): ...", "source; `selfplay pack`"),
        (bytes(5000), "unfinished download"),
        (gzip.compress(saved(STATE), mtime=0), "compressed; unpack"),
        (zipped({"model.pt": saved(STATE)}), r"holds \['model.pt'\]; unpack"),
        (zipped({"a/data.pkl": bytes(20_000_000)}), "zip bomb"),
        (zipped(members_of(saved(STATE)), zipfile.ZIP_BZIP2), "unusual way"),
        (zipped(members_of(saved(STATE)) | {"archive/data/0": b"ab"}), "has 2 of its 128 bytes"),
        (saved(STATE | {"actor.0.bias": torch.ones(1).expand(10**6, 10**6)}), "far larger"),
        (torchscript(), "TorchScript"),
        (saved({"a\0\x1b.weight": torch.ones(1)}), r"a\\x00\\x1b.weight"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named(data, cause):
    with pytest.raises(BadInput, match=cause):
        converted(data)


@pytest.mark.parametrize(
    "data",
    [
        saved(STATE),
        saved(STATE, _use_new_zipfile_serialization=False),
        pickle.dumps(STATE),
        safetensors.torch.save(STATE),
        exported(ppo_agent().actor, torch.ones(1, 4)),
    ],
    ids=["zip", "legacy", "pickle", "safetensors", "onnx"],
)
def test_a_file_cut_off_anywhere_says_so(data):
    for size in [*range(1, len(data), 23), len(data) - 1]:
        with pytest.raises(BadInput, match="cut off"):
            converted(data[:size])


@pytest.mark.parametrize("write", [saved, pickle.dumps])
def test_a_pickle_that_names_a_callable_is_refused_and_not_run(write, tmp_path):
    marker, game = tmp_path / "marker", named_game(CARTPOLE).spec
    for payload, name in (
        (Calls(Path.touch, marker), "pathlib.*touch"),
        (Calls(os.mkdir, str(marker)), "posix.mkdir"),
        (Calls(exec, f"open({str(marker)!r}, 'w')"), "builtins.exec"),
    ):
        with pytest.raises(BadInput, match=f"{name}.*nothing was run"):
            convert(Upload(write({"model": STATE, "extra": payload})), game, game.role())
    assert not marker.exists()


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (pickle.dumps({"policy_src": "", "state_dict": STATE}), SourceSubmission),
        (safetensors.torch.save(STATE, {"selfplay": '{"source": ""}'}), SourceSubmission),
        (b"SQLite format 3\0" + bytes(100), NotAPolicy),
        (
            saved({"optimizer_state_dict": {"state": {0: {"exp_avg": torch.ones(2, 2)}}}}),
            NotAPolicy,
        ),
        (pickle.dumps(Calls(io.UnsupportedOperation)), BadInput),
        (pickle.dumps({"ratings": {"main": 1200.0}}), NotAPolicy),
    ],
    ids=range(6),
)
def test_what_is_no_checkpoint_has_an_error_of_its_own(data, kind):
    found = examine(Upload(data))
    assert type(found.refusal) is kind
    assert (found.format == "source submission") == (kind is SourceSubmission)


@pytest.mark.parametrize(
    ("work", "seconds", "cause"),
    [
        (lambda: bytearray(1 << 29), 60, "more than 64 MiB"),
        (lambda: torch.empty(1 << 29), 60, "more than 64 MiB"),
        (lambda: threading.Event().wait(), 0.01, "takes more than"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), 60, "crashed"),
        (lambda: 1 / 0, 60, "cannot be read: ZeroDivisionError"),
    ],
)
def test_reading_is_capped(work, seconds, cause):
    with pytest.raises(BadInput, match=cause):
        capped(work, 1 << 26, seconds)


def test_a_plugins_network_is_built_under_the_caps_since_the_file_gives_its_options():
    plugin = Plugin()

    @plugin.network
    class Padded(torch.nn.Module):
        def __init__(self, shapes, padding):
            super().__init__()
            self.padding = torch.empty(padding, dtype=torch.uint8)

        def forward(self, leaves):
            return leaves["observation"]

    def enlarge(_, manifest):
        manifest["architecture"]["options"]["padding"] = 1 << 31

    game = open_game(CARTPOLE, plugin=plugin)
    network = new_learner(game, module="Padded", options={"padding": 1}).network
    data, target = write_checkpoint(network, CARTPOLE), (game.spec, game.spec.role(), plugin)
    assert convert(Upload(data), *target).checkpoint == data
    with pytest.raises(BadInput, match="allocate memory"):
        convert(Upload(edited(data, enlarge)), *target)


@pytest.fixture(scope="module")
def samples():
    return fuzz.samples()


@settings(max_examples=300)
@given(st.integers(0, 2**32))
def test_a_mutated_file_is_admitted_or_refused_and_raises_nothing_else(samples, seed):
    fuzz.try_seed(samples, seed)
