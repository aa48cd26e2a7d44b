"""From a downloaded file to a policy."""

import os
from pathlib import Path

import numpy as np

from selfplay_league.core.errors import BadInput
from selfplay_league.core.plugins import NO_PLUGIN, Plugin, load_plugin
from selfplay_league.core.settings import PlaySettings
from selfplay_league.core.spec import Options
from selfplay_league.core.user_files import read_bytes
from selfplay_league.games.game import Game, open_game
from selfplay_league.games.translator import NEEDS_OPTIONS
from selfplay_league.standalone.files import read_download
from selfplay_league.standalone.policy import LoadedPolicy
from selfplay_league.standalone.seats import Seats
from selfplay_league.wire.league_file import read_league_file


def load_policy(
    path: str | os.PathLike[str],
    *,
    plugin: Plugin | str | os.PathLike[str] | None = None,
    game: str | os.PathLike[str] | None = None,
    options: Options | None = None,
    role: str | None = None,
    seed: int | np.random.Generator | None = None,
) -> LoadedPolicy:
    """The snapshot in a file of `selfplay download`, to play in a loop of one's own.

    `plugin` has the league's game or network, if one does. `game` is a game's name or a league
    file, in place of the game that the snapshot names, and `options` are the game's. Those and
    `role` are seldom needed, and an error asks for them. `seed` makes its sampling repeat.
    """
    data = read_bytes(Path(path))
    if not isinstance(plugin, Plugin):
        plugin = load_plugin(os.fspath(plugin)) if plugin else NO_PLUGIN
    try:
        network, manifest = read_download(data, plugin)
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None

    name = os.fspath(game or manifest.game)
    play = PlaySettings()
    if game and name.lower().endswith(".toml"):
        league = read_league_file(Path(game))
        name = league.game or manifest.game
        options = league.options | (options or {})
        play = league.play
    opened = _open(name, options, play, plugin)
    seats = Seats.find(manifest, opened.spec, role, is_stated=options is not None)
    return LoadedPolicy(network, opened, seats, seed)


def _open(name: str, options: Options | None, play: PlaySettings, plugin: Plugin) -> Game:
    if name.startswith("plugin:") and not plugin.names("game"):
        raise BadInput(f"{name} is in a plugin; say which with `plugin`, like plugin='mine.py'")
    # Only the seats matter here. A game that is said to be competitive is not played to find out.
    seating = PlaySettings(roles=play.roles, cooperative=False, step_seconds=play.step_seconds)
    try:
        return open_game(name, options, seating, plugin)
    except BadInput as error:
        if options is None:
            raise BadInput(f"{error}; if {name} needs options, {NEEDS_OPTIONS}") from None
        raise
