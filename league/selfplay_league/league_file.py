"""Reading a league from TOML, and listing what may be set in it."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from selfplay_league.records import Form, parse
from selfplay_league.user_files import read_toml
from selfplay_league.wire.leagues import LeagueRequest


class Setting(NamedTuple):
    key: str
    default: str  # as TOML, or "required" or "unset"
    help: str


def read_league_file(path: Path) -> LeagueRequest:
    """A league with no `name` is named after its file."""
    return parse(LeagueRequest, {"name": path.stem, **read_toml(path)}, str(path))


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
