"""The game libraries that we know, by name. This imports none of them."""

from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import NamedTuple

from selfplay_league.core.errors import BadInput
from selfplay_league.core.names import unknown


class Library(NamedTuple):
    adapter: str  # its module in this package
    distribution: str
    install: str


LIBRARIES = {
    "openspiel": Library("games.openspiel", "open_spiel", "pip install open_spiel"),
    "gymnasium": Library("games.environments.gymnasium", "gymnasium", "pip install gymnasium"),
    "pettingzoo": Library("games.environments.pettingzoo", "pettingzoo", "pip install pettingzoo"),
    "mpe2": Library("games.environments.pettingzoo", "mpe2", "pip install mpe2"),
    # The pins of these two are years old, and they do not need them.
    "nmmo": Library("nmmo.game", "nmmo", "selfplay install nmmo"),
    "pufferlib": Library("games.environments.pufferlib", "pufferlib", "selfplay install pufferlib"),
    "plugin": Library("games.environments.plugin", "selfplay-league", "pip install ."),
}
_PREFIXES = [library for library in LIBRARIES if library != "mpe2"]


def library_of(game: str) -> str:
    """What must be installed to play a game named like `openspiel:connect_four`."""
    prefix, colon, rest = game.partition(":")
    if not colon:
        raise BadInput(f"a game's name starts with its library, like 'openspiel:{game}'")
    if prefix not in _PREFIXES:
        raise BadInput(unknown("game library", prefix, _PREFIXES))
    if not rest:
        raise BadInput(f"{game!r} names a library but no game in it")
    return "mpe2" if game.startswith("pettingzoo:mpe2/") else prefix


def installed() -> dict[str, str]:
    """The libraries that this machine can play, and their versions."""
    found = {}
    for name, library in LIBRARIES.items():
        with suppress(PackageNotFoundError):
            found[name] = version(library.distribution)
    return found


def require(library: str) -> None:
    try:
        version(LIBRARIES[library].distribution)
    except PackageNotFoundError:
        raise BadInput(f"{library} is not installed; run `{LIBRARIES[library].install}`") from None
