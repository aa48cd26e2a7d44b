"""Reading a league from TOML, and listing what may be set in it."""

import codecs
import json
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from selfplay_league.errors import BadInput
from selfplay_league.records import Form, parse
from selfplay_league.wire.leagues import LeagueRequest


class Setting(NamedTuple):
    key: str
    default: str  # as TOML, or "required" or "unset"
    help: str


def read_league_file(path: Path) -> LeagueRequest:
    """A league with no `name` is named after its file."""
    try:
        text = _decode(path.read_bytes())
        fields = tomllib.loads(text)
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        hint = "; it has curly quotes, where TOML needs straight ones" if "\u201c" in text else ""
        raise BadInput(f"{path} is not valid TOML: {error}{hint}") from None
    return parse(LeagueRequest, {"name": path.stem, **fields}, str(path))


def _decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16")
    else:
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = data.decode("cp1252")
    # Old Mac line ends, and the no-break spaces that come with text copied from a web page.
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")


def list_settings(form: type[Form] = LeagueRequest, prefix: str = "") -> Iterator[Setting]:
    """Every key of a league file, the top-level ones first."""
    for name, field in sorted(form.model_fields.items(), key=lambda f: _is_table(f[1].default)):
        if _is_table(field.default):
            yield from list_settings(type(field.default), f"{prefix}{name}.")
            continue
        if field.is_required():
            default = "required"
        else:
            default = "unset" if field.default is None else json.dumps(field.default)
        yield Setting(prefix + name, default, field.description or "")


def _is_table(default: object) -> bool:
    return isinstance(default, Form)
