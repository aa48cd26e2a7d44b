"""Whatever reads settings refuses those that are nested without end."""

import json

import pytest
import safetensors.numpy

from selfplay_league.core.curriculum import read_curriculum
from selfplay_league.core.errors import BadInput
from selfplay_league.core.user_files import read_toml
from selfplay_league.nmmo.curricula.curriculum import _KEY
from selfplay_league.nmmo.curricula.toml_file import read_toml_tasks
from selfplay_league.policies.confined.packing import _read_source
from selfplay_league.wire.league_file import read_league_file, read_setting

SHAPES = {
    "lists": lambda depth: f"x = {'[' * depth}{']' * depth}",
    "inline tables": lambda depth: f"x = {'{x = ' * depth}1{'}' * depth}",
    "dotted keys": lambda depth: f"{'x.' * depth}x = 1",
}


@pytest.mark.parametrize("depth", [33, 2000])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_deep_league_file_curriculum_or_setting_is_refused(tmp_path, shape, depth):
    file = tmp_path / "deep.toml"
    file.write_text(f"[options]\n{SHAPES[shape](depth)}\n")
    for read in (read_league_file, read_toml_tasks):
        with pytest.raises(BadInput, match=r"deep\.toml is nested more than 32 deep"):
            read(file)
    with pytest.raises(BadInput, match=r"the setting 'x.* is nested more than 32 deep"):
        read_setting(SHAPES[shape](depth))


def test_a_file_as_deep_as_a_request_may_be_is_read(tmp_path):
    (tmp_path / "a.toml").write_text(SHAPES["lists"](31))
    assert str(read_toml(tmp_path / "a.toml")["x"]).count("[") == 31


def test_a_number_too_long_for_python_is_bad_toml(tmp_path):
    (tmp_path / "a.toml").write_text(f"x = {'1' * 5000}")
    with pytest.raises(BadInput, match="not valid TOML"):
        read_toml(tmp_path / "a.toml")


@pytest.mark.parametrize("depth", [300, 5000])
def test_a_deep_curriculum_file_is_refused(depth):
    task = {"name": "a", "predicate": "TickGE", "group": "a", "arguments": {"x": "DEEP"}}
    text = json.dumps({"tasks": [task]}).replace('"DEEP"', "[" * depth + "]" * depth)
    with pytest.raises(BadInput, match="curriculum") as refusal:
        read_curriculum("nmmo:small", safetensors.numpy.save({}, {_KEY: text}))
    assert len(str(refusal.value)) < 300


@pytest.mark.parametrize("link", [b"-", b"1 + "])
def test_deep_source_is_refused(link):
    with pytest.raises(BadInput, match="nested too deeply"):
        _read_source(b"x = " + link * 100_000 + b"1")
