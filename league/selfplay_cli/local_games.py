"""Opening the game that a command with no server names."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from selfplay_league.errors import BadInput
from selfplay_league.games.game import Game, open_game
from selfplay_league.league_file import read_league_file
from selfplay_league.plugins import NO_PLUGIN, load_plugin, plugin_name
from selfplay_league.records import parse
from selfplay_league.wire.leagues import LeagueRequest


def league_of(game: str, pairs: Iterable[str] = (), plugin: str | None = None) -> LeagueRequest:
    """`game` is a name or a league file, and `pairs` are options like KEY=VALUE."""
    if game.lower().endswith(".toml"):
        league = read_league_file(Path(game))
    elif game.startswith("plugin:") and not plugin:
        raise BadInput(f"{game} is in a plugin; say which with --plugin")
    else:
        fields = {"name": "local", "game": game, "plugin": plugin and plugin_name(plugin)}
        league = parse(LeagueRequest, fields, "--game")
    return league.model_copy(update={"options": league.options | dict(map(setting, pairs))})


def game_of(league: LeagueRequest, plugin: str | None = None) -> Game:
    if not league.game:
        raise BadInput(f"the league {league.name} names no `game`")
    if league.plugin and not plugin:
        raise BadInput(f"the league needs the plugin {league.plugin!r}; say where with --plugin")
    loaded = load_plugin(plugin) if plugin else NO_PLUGIN
    return open_game(league.game, league.options, league.play, loaded)


def setting(pair: str) -> tuple[str, Any]:
    """A value is read as in a league file, and is text if that fails."""
    key, equals, text = pair.partition("=")
    if not equals:
        raise BadInput(f"a setting reads KEY=VALUE, not {pair!r}")
    written = text.lower() if text in ("True", "False") else text
    try:
        return key, tomllib.loads(f"value = {written}")["value"]
    except tomllib.TOMLDecodeError:
        return key, text
