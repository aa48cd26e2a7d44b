"""The wheel holds all that the installed product reads, and works away from the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from hatchling.builders.wheel import WheelBuilder

from tests.support.servers import ROOT

SOURCE_ROOTS = ("api", "league", "migrations", "workers")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Unpacked. It is built from a copy in which someone has run the examples."""
    source, unpacked = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("wheel")
    for name in (*SOURCE_ROOTS, "examples"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    (source / "examples/data").mkdir()
    (source / "examples/data/token").touch()
    [file] = WheelBuilder(str(source)).build(directory=str(source / "dist"), versions=["standard"])
    with zipfile.ZipFile(file) as archive:
        archive.extractall(unpacked)
    return unpacked


def files(folder, pattern):
    found = (path for path in folder.glob(pattern) if "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix() for path in found if path.is_file()}


def test_it_holds_every_source_file_template_migration_and_example_and_nothing_else(wheel):
    source = {name for root in SOURCE_ROOTS for name in files(ROOT / root, "**/*")}
    patterns = ("*.py", "*.toml", "*.txt", "submissions/*")
    examples = {f"selfplay_cli/examples/{n}" for p in patterns for n in files(ROOT / "examples", p)}
    assert files(wheel, "**/*") - files(wheel, "*.dist-info/**/*") == source | examples
    assert {name.rpartition(".")[2] for name in source} >= {"html", "css", "js"}


def test_it_carries_the_licence(wheel):
    [about] = wheel.glob("*.dist-info")
    assert "License-Expression: MIT" in (about / "METADATA").read_text()
    assert (about / "licenses/LICENSE").read_text() == (ROOT / "LICENSE").read_text()


def test_its_command_finds_the_examples(wheel, tmp_path):
    command = [sys.executable, "-B", "-m", "selfplay_cli", "init", "--example", "nim"]
    code = "import selfplay_cli; print(selfplay_cli.__file__)"
    how = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(wheel)}, "text": True}
    assert str(wheel) in subprocess.check_output([sys.executable, "-B", "-c", code], **how)
    subprocess.check_output(command, **how)
    assert files(tmp_path, "*") == {"nim.py", "nim.toml"}
