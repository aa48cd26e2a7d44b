"""A league as TOML: reading it, listing its settings, and writing it out."""

import json
import textwrap
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from selfplay_league.core.errors import BadInput
from selfplay_league.core.nesting import MOST_DEPTH, check_nesting, too_deep
from selfplay_league.core.records import Form, OneOf, Record, parse
from selfplay_league.core.settings import LeagueSettings
from selfplay_league.core.user_files import read_toml
from selfplay_league.wire.leagues import LeagueRequest

_PREFACE = """\
## A league. Each setting is shown with its default for this game: to change one, remove its "# ".
## Those that are unset by default are only named. `selfplay check` tries it, with no server.
"""


class Setting(Record):
    key: str
    default: str
    """As TOML, or `required` or `unset`."""
    choices: tuple[str, ...]
    """Empty unless it is one of a few words."""
    help: str


def read_league_file(path: Path) -> LeagueRequest:
    """A league with no `name` is named after its file."""
    return parse(LeagueRequest, {"name": path.stem, **read_toml(path)}, str(path))


def read_setting(pair: str) -> tuple[str, Any]:
    """KEY=VALUE. The value is read as in a league file, and is text if that fails."""
    key, equals, text = pair.partition("=")
    if not equals:
        raise BadInput(f"a setting reads KEY=VALUE, not {pair!r}")
    written = text.lower() if text in ("True", "False") else text
    source = f"the setting {key!r:.60}"
    if key.count(".") >= MOST_DEPTH:
        raise too_deep(source)
    try:
        value = tomllib.loads(f"value = {written}")["value"]
    except RecursionError:
        raise too_deep(source) from None
    except ValueError:
        return key, text
    check_nesting(value, source)
    return key, value


def list_settings() -> list[Setting]:
    """Every key of a league file, the top-level ones first."""
    found = []
    for table, name, field in _fields():
        default = "required" if field.is_required() else setting_text(field.default)
        key = f"{table}.{name}" if table else name
        help = field.description or ""
        found.append(Setting(key=key, default=default, choices=_choices(field), help=help))
    return found


def setting_text(value: object) -> str:
    """As TOML, or `unset`."""
    return "unset" if value is None else _toml(value)


def commented_league_file(league: LeagueRequest) -> str:
    """Only its game and plugin are set. Removing the `# ` before any other changes nothing."""
    values = league.model_dump(mode="json")
    lines = [_PREFACE]
    current = ""
    for table, name, field in _fields():
        if table != current:
            lines.append(f"[{table}]\n")
            current = table
        value = values[table][name] if table else values[name]
        help = field.description or ""
        if choices := _choices(field):
            help += f" One of {', '.join(choices)}."
        if value is None:
            lines += _comment(f"{name}: {help}")
        elif not table and name in ("game", "plugin"):
            lines += [*_comment(help), f"{name} = {_toml(value)}"]
        else:
            lines += [*_comment(help), f"# {name} = {_toml(value)}"]
        lines.append("")
    return "\n".join(lines)


def _fields() -> Iterator[tuple[str, str, FieldInfo]]:
    """Each setting's table, name and field. What says which league it is comes first."""
    fields = LeagueRequest.model_fields
    tables = {
        name: type(field.default)
        for name, field in fields.items()
        if isinstance(field.default, Form)
    }
    for name in sorted(fields, key=lambda name: name in LeagueSettings.model_fields):
        if name not in tables:
            yield "", name, fields[name]
    for table, form in tables.items():
        for name, field in form.model_fields.items():
            yield table, name, field


def _choices(field: FieldInfo) -> tuple[str, ...]:
    registered = [word for each in field.metadata if isinstance(each, OneOf) for word in each.words]
    return tuple(registered) or _literals(field.annotation)


def _literals(annotation: object) -> tuple[str, ...]:
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return tuple(choice for part in get_args(annotation) for choice in _literals(part))


def _comment(text: str) -> list[str]:
    return textwrap.wrap(text, 100, initial_indent="## ", subsequent_indent="## ")


def _toml(value: object) -> str:
    """Defaults are numbers, strings, lists and empty tables, which JSON spells as TOML does."""
    return json.dumps(value, ensure_ascii=False)
