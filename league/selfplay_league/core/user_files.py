"""The files that people name on a command line, however their editor saved them."""

import codecs
import tomllib
from pathlib import Path
from typing import Any

from selfplay_league.core.errors import BadInput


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


def read_text(path: Path) -> str:
    try:
        text = _decode(read_bytes(path))
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not text; save it as UTF-8") from None
    # Old Mac line ends, and the no-break spaces that come with text copied from a web page.
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")


def _decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252")


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        hint = "; it has curly quotes, where TOML needs straight ones" if "\u201c" in text else ""
        raise BadInput(f"{path} is not valid TOML: {error}{hint}") from None
