"""The files that people name on a command line, however their editor saved them."""

import math
import tomllib
from pathlib import Path
from typing import Any

import charset_normalizer

from selfplay_league.core.errors import BadInput
from selfplay_league.core.nesting import check_nesting, too_deep

_NARROW_ENCODINGS = ["utf_8", "cp1252"]
_WIDE_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from None


def write_bytes(path: Path, data: bytes) -> None:
    try:
        path.write_bytes(data)
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}") from None


def decode(data: bytes) -> charset_normalizer.CharsetMatch | None:
    """The text, as `str()` of the result, with its encoding. None if none of ours fits."""
    readings = charset_normalizer.from_bytes(
        data,
        # Nearly any short file makes sense as UTF-16, but only a true one has zero bytes.
        cp_isolation=_WIDE_ENCODINGS if b"\0" in data else _NARROW_ENCODINGS,
        threshold=math.inf,  # a list of names is not prose, and may look as odd as it likes
        preemptive_behaviour=False,
    )
    # Valid UTF-8 is no accident, though the library may find its letters less likely.
    return min(readings, key=lambda reading: reading.encoding == "cp1252", default=None)


def read_text(path: Path) -> str:
    reading = decode(read_bytes(path))
    if reading is None:
        raise BadInput(f"{path} is not text; save it as UTF-8")
    # Old Mac line ends, and the no-break spaces that come with text copied from a web page.
    return str(reading).replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        fields = tomllib.loads(text)
    except RecursionError:
        raise too_deep(str(path)) from None
    except ValueError as error:
        hint = "; it has curly quotes, where TOML needs straight ones" if "\u201c" in text else ""
        raise BadInput(f"{path} is not valid TOML: {error}{hint}") from None
    check_nesting(fields, str(path))
    return fields
