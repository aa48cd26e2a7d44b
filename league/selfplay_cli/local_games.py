"""Opening the game that a command with no server names."""

from collections.abc import Iterable
from pathlib import Path

from selfplay_league.core.errors import BadInput
from selfplay_league.core.libraries import library_of
from selfplay_league.core.plugins import NO_PLUGIN, load_plugin, plugin_name
from selfplay_league.core.records import parse
from selfplay_league.games.game import Game, open_game
from selfplay_league.wire.league_file import read_league_file, read_setting
from selfplay_league.wire.leagues import LeagueRequest


def league_of(game: str, pairs: Iterable[str] = (), plugin: str | None = None) -> LeagueRequest:
    """`game` is a name or a league file, and `pairs` are options like KEY=VALUE."""
    if game.lower().endswith(".toml"):
        league = read_league_file(Path(game))
    elif game.endswith(".py"):
        raise BadInput(f"a game in {game} is named plugin:NAME, with --plugin {game}")
    elif game.startswith("plugin:") and not plugin:
        raise BadInput(f"{game} is in a plugin; say which with --plugin")
    else:
        library_of(game)  # for its plainer error
        fields = {"name": "local", "game": game, "plugin": plugin and plugin_name(plugin)}
        league = parse(LeagueRequest, fields, "the game")
    return league.model_copy(update={"options": league.options | dict(map(read_setting, pairs))})


def game_of(league: LeagueRequest, plugin: str | None = None) -> Game:
    if not league.game:
        raise BadInput(f"the league {league.name} names no `game`")
    if league.plugin and not plugin:
        raise BadInput(f"the league needs its plugin; say where, like --plugin {league.plugin}.py")
    loaded = load_plugin(plugin) if plugin else NO_PLUGIN
    return open_game(league.game, league.options, league.play, loaded)
