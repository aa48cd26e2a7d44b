"""From a game's name to its adapter. No game library is imported until a game is opened."""

from contextlib import suppress
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from typing import TYPE_CHECKING

from selfplay_league.errors import BadInput
from selfplay_league.games.spec import Options
from selfplay_league.names import unknown

if TYPE_CHECKING:
    from selfplay_league.games.arena import Game

# A name's prefix, which is also its adapter's module, and the distribution that it needs.
LIBRARIES = {"openspiel": "open_spiel"}


def installed() -> dict[str, str]:
    """The libraries that this machine can play, and their versions."""
    found = {}
    for library, distribution in LIBRARIES.items():
        with suppress(PackageNotFoundError):
            found[library] = version(distribution)
    return found


def library_of(game: str) -> str:
    """The library in a name like `openspiel:connect_four`."""
    library, colon, rest = game.partition(":")
    if not colon:
        raise BadInput(f"a game's name starts with its library, like 'openspiel:{game}'")
    if library not in LIBRARIES:
        raise BadInput(unknown("game library", library, LIBRARIES))
    if not rest:
        raise BadInput(f"{game!r} names a library but no game in it")
    return library


def open_game(name: str, options: Options | None = None) -> "Game":
    adapter = import_module(f"selfplay_league.games.{library_of(name)}")
    game: Game = adapter.open_game(name.partition(":")[2], options or {})
    return game
