"""Installing a game library whose declared pins are years old, and not needed."""

import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

from selfplay_league.core.errors import BadInput
from selfplay_league.core.libraries import LIBRARIES


def install(library: str) -> None:
    """Into this Python's environment, with uv if there is one, and otherwise with pip."""
    unpinned = LIBRARIES[library].unpinned
    assert unpinned is not None
    bare = ["--no-deps", "--no-build-isolation"]
    uv = shutil.which("uv", path=Path(sys.executable).parent)
    if not uv and not importlib.util.find_spec("pip"):
        uv = shutil.which("uv")
    if uv:
        installer = [uv, "pip", "install", "--quiet", "--compile-bytecode", "-p", sys.executable]
    else:
        installer = [sys.executable, "-m", "pip", "install", "--quiet"]
        bare.append("--ignore-requires-python")
    for arguments in (unpinned.needs, [*bare, *unpinned.packages]):
        if subprocess.run([*installer, *arguments]).returncode:
            raise BadInput(
                f"installing {library} failed, as shown above; it needs a C compiler and "
                "Python's headers (on Debian: build-essential and python3-dev)"
            )
