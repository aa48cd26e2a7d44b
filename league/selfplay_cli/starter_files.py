"""The files that `selfplay init` writes: a commented league file, or an example's."""

import shlex
import tomllib
from collections.abc import Mapping
from pathlib import Path

from selfplay_league.core.errors import BadInput
from selfplay_league.core.plugins import load_plugin, plugin_name
from selfplay_league.core.records import parse
from selfplay_league.wire.league_file import commented_league_file
from selfplay_league.wire.leagues import LeagueRequest

# The wheel has the examples in this package, and a checkout at its top.
_SHIPPED = Path(__file__).with_name("examples")
_EXAMPLES = _SHIPPED if _SHIPPED.is_dir() else Path(__file__).parents[2] / "examples"


def league(file: Path, game: str | None, plugin: str | None) -> dict[Path, bytes]:
    if plugin and not game:
        game = _only_game(plugin)
    game = game or "openspiel:connect_four"
    if file.suffix.lower() != ".toml":
        file = Path(f"{file}.toml")
    if game.startswith("plugin:") and not plugin:
        raise BadInput(f"{game} is in a plugin; say which with --plugin")
    fields = {"name": file.stem, "game": game, "plugin": plugin and plugin_name(plugin)}
    return {file: commented_league_file(parse(LeagueRequest, fields, str(file))).encode()}


def _only_game(plugin: str) -> str | None:
    games = [f"plugin:{name}" for name in load_plugin(plugin).names("game")]
    if len(games) > 1:
        raise BadInput(f"{plugin} has {', '.join(games)}; choose one with --game")
    return games[0] if games else None


def example(name: str) -> dict[Path, bytes]:
    """An example is the files that share its name, like nim.toml and nim.py."""
    everything = [*_EXAMPLES.iterdir(), *(_EXAMPLES / "submissions").iterdir()]
    known = sorted(path for path in everything if path.suffix in (".toml", ".py", ".txt"))
    files = {Path(path.name): path.read_bytes() for path in known if path.stem == name}
    if not files:
        names = ", ".join(sorted({path.stem for path in known}))
        raise BadInput(f"unknown example {name!r}; choose from {names}")
    return files


def next_step(files: Mapping[Path, bytes], plugin: str | None) -> str | None:
    """The command that takes their TOML file, if they have one."""
    by_suffix = {path.suffix.lower(): path for path in files}
    if ".toml" not in by_suffix:
        return None
    file = by_suffix[".toml"]
    is_study = "variants" in tomllib.loads(files[file].decode())
    command = shlex.join(["selfplay", "study" if is_study else "create", str(file)])
    source = plugin or by_suffix.get(".py")
    up = shlex.join(["selfplay", "up", "--plugin", str(source)]) if source else "selfplay up"
    return f"Next, beside `{up}`: {command}"
