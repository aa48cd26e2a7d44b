"""Installing the two game libraries whose declared pins are years old, and not needed."""

import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

from selfplay_league.core.errors import BadInput

_PUFFERLIB = ("pufferlib==1.0.1",), ("cython", "gym", "psutil", "setuptools", "wheel")
# What goes in without its metadata, and what that really needs.
UNPINNED = {
    "pufferlib": _PUFFERLIB,
    "nmmo": (
        ("nmmo==2.1.2", *_PUFFERLIB[0]),
        ("dill", "imageio", "ordered-set", "tqdm", *_PUFFERLIB[1]),
    ),
}


def install(library: str) -> None:
    """Into this Python's environment, with uv if there is one, and otherwise with pip."""
    packages, needs = UNPINNED[library]
    bare = ["--no-deps", "--no-build-isolation"]
    if uv := shutil.which("uv", path=Path(sys.executable).parent) or (
        not importlib.util.find_spec("pip") and shutil.which("uv")
    ):
        installer = [uv, "pip", "install", "--quiet", "--compile-bytecode", "-p", sys.executable]
    else:
        installer = [sys.executable, "-m", "pip", "install", "--quiet"]
        bare.append("--ignore-requires-python")
    for arguments in (needs, (*bare, *packages)):
        if subprocess.run([*installer, *arguments]).returncode:
            raise BadInput(
                f"installing {library} failed, as shown above; it needs a C compiler and "
                "Python's headers (on Debian: build-essential and python3-dev)"
            )
