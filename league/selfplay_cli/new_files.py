"""Writing files without overwriting any, and making their folders."""

import os
from collections.abc import Mapping
from pathlib import Path

from selfplay_league.core.errors import BadInput


def write(files: Mapping[Path, bytes]) -> None:
    """None is written if any exists."""
    for path in files:
        if os.path.lexists(path):
            raise BadInput(f"{path} exists; move it, or work in another folder")
    for path, data in files.items():
        try:
            with path.open("xb") as file:
                file.write(data)
        except OSError as error:
            raise BadInput(f"cannot write {path}: {error.strerror}") from None


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"cannot make the folder {folder}: {error.strerror}") from None
