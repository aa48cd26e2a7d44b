import io
import re

import numpy as np
import pytest
import safetensors.torch
import torch
from click.testing import CliRunner

from selfplay_cli.commands.pack import pack
from selfplay_league.checkpoints.submission import read_submission, write_submission
from selfplay_league.core.errors import BadInput
from selfplay_league.policies.confined.bundles import read_with_imports
from selfplay_league.policies.confined.packing import make_submission
from tests.support.servers import ROOT
from tests.support.submissions import acting

SOURCE = b"def make_policy(role, weights):\n    pass\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(source, game, *more):
        (tmp_path / "mine.py").write_text(source)
        arguments = ["mine.py", "--game", game, *more]
        return CliRunner().invoke(pack, arguments, catch_exceptions=False).output

    return run


def saved(value):
    file = io.BytesIO()
    torch.save(value, file)
    return file.getvalue()


def test_the_example_packs_and_beats_random_play(run, tmp_path):
    source = (ROOT / "examples/submissions/four_in_a_row.py").read_text()
    output = run(source, "openspiel:connect_four", "--matches", "20")
    assert float(re.search(r"score of (\S+)\.", output)[1]) >= 0.8
    assert read_submission((tmp_path / "mine.submission.safetensors").read_bytes()).source == source


def test_the_manuals_network_packs_from_a_training_checkpoint(run, tmp_path):
    source = re.search(r"```python\n(.*?)```", (ROOT / "docs/submissions.md").read_text(), re.S)[1]
    exec(source, names := {})
    weights = names["Player"](27, 9).state_dict()
    (tmp_path / "run.pt").write_bytes(saved({"model": weights, "epoch": 3}))
    run(source, "openspiel:tic_tac_toe", "--weights", "run.pt", "-o", "out")
    packed = read_submission((tmp_path / "out").read_bytes())
    torch.testing.assert_close(dict(packed.tensors), dict(weights))


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("import my_layers", "does not load(.|\n)*No module named 'my_layers'"),
        (acting("import my_layers"), "forfeits in seat(.|\n)*No module named 'my_layers'"),
        (acting("return [0]"), "it gave 0 for choice 0, which was not legal"),
        ("x = (", "line 1: '\\(' was never closed"),
    ],
)
def test_what_does_not_stand_alone_is_not_written(run, tmp_path, monkeypatch, source, reason):
    (tmp_path / "my_layers.py").touch()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(BadInput, match=reason):
        run(source, "openspiel:tic_tac_toe")
    assert not list(tmp_path.glob("*.safetensors"))


def test_what_is_beside_the_state_dict_is_not_left_out_in_silence(run, tmp_path):
    weights = torch.nn.Linear(27, 9).state_dict()
    (tmp_path / "run.pt").write_bytes(saved({"model": weights, "shift": torch.ones(27)}))
    source = acting("return turn.legal.argmax(1)")
    with pytest.raises(BadInput, match=r"holds shift \[27\].*set `ignore` to shift"):
        run(source, "openspiel:tic_tac_toe", "--weights", "run.pt")
    run(source, "openspiel:tic_tac_toe", "--weights", "run.pt", "--ignore", "shift", "-o", "out")
    assert read_submission((tmp_path / "out").read_bytes()).tensors.keys() == weights.keys()
    flat = make_submission(SOURCE, saved({**weights, "shift": torch.ones(27)}))
    assert flat.tensors.keys() == {*weights, "shift"}


def test_a_modules_own_constants_are_left_to_the_source():
    module = torch.nn.Linear(4, 2)
    module.register_buffer("mask", torch.ones(2), persistent=False)
    module.shift = torch.ones(4)
    notes = []
    packed = make_submission(SOURCE, saved(module), say=notes.append)
    assert packed.tensors.keys() == {"weight", "bias"}
    assert "leaves out mask [2], shift [4], so the source must make them" in notes[-1]
    module.obs_mean = torch.ones(4)
    module.obs_std = torch.ones(4)
    with pytest.raises(BadInput, match="holds obs_mean"):
        make_submission(SOURCE, saved(module))


def test_weights_must_have_names():
    with pytest.raises(BadInput, match="cannot be named 1"):
        make_submission(SOURCE, saved({1: torch.ones(2)}))


def test_an_input_is_never_overwritten(run):
    with pytest.raises(BadInput, match="one of the inputs"):
        run("", "openspiel:tic_tac_toe", "-o", "mine.py")


def test_neither_line_ends_nor_the_weights_format_change_the_bytes():
    table, archive = torch.arange(6.0).reshape(2, 3), io.BytesIO()
    np.savez(archive, table=table.numpy())
    windows = b"\xef\xbb\xbf" + SOURCE.replace(b"\n", b"\r\n")
    data = write_submission(make_submission(SOURCE, saved({"table": table})))
    for weights in (archive.getvalue(), safetensors.torch.save({"table": table})):
        assert write_submission(make_submission(windows, weights)) == data
    assert write_submission(make_submission(data, None)) == data


def test_the_form_is_told_from_the_makers_parameters():
    assert make_submission(SOURCE, None).form == "general"
    assert make_submission(b"def make_policy(): pass", None).form == "neurips23"
    assert make_submission(b"import pufferlib\nclass Policy: pass", None).form == "neurips23"
    assert make_submission(b"import pufferlib\n" + SOURCE, None).form == "general"


def test_relative_imports_bring_their_files_and_a_fault_quotes_the_right_line(run, tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/__init__.py").write_text("from . import moves")
    (tmp_path / "parts/secret.py").write_text("never = 'imported'")
    (tmp_path / "rules.py").write_text("def first(legal):\n    return legal.argmax(1)\n")
    moves = "from ..rules import first\ndef choose(turn):\n    return first(turn.legal)"
    (tmp_path / "parts/moves.py").write_text(moves, "utf-8-sig", newline="\r\n")
    source = "from .parts import moves\ndef make_policy(role, weights):\n    return moves.choose\n"
    run(source, "openspiel:tic_tac_toe", "-o", "out")
    assert "never" not in read_submission((tmp_path / "out").read_bytes()).source
    (tmp_path / "rules.py").write_text("def first(legal):\n    return 1 / 0\n")
    with pytest.raises(BadInput, match=r"first\(turn.legal\)\n.*in first\n  return 1 / 0"):
        run(source, "openspiel:tic_tac_toe")
    (tmp_path / "rules.py").write_text("def first(")
    with pytest.raises(BadInput, match=r"rules\.py is not a Python file"):
        run(source, "openspiel:tic_tac_toe")


def test_a_package_keeps_its_text_in_whatever_encoding_it_declares(tmp_path):
    with pytest.raises(BadInput, match=r"has no __init__\.py"):
        read_with_imports(tmp_path)
    (tmp_path / "__init__.py").write_text("# coding: latin-1\nfrom . import a  # é", "latin-1")
    (tmp_path / "a.py").write_text("name = 'ñ'", "utf-8")
    source = make_submission(read_with_imports(tmp_path), None).source
    assert "# é" in source
    assert "name = 'ñ'" in source
