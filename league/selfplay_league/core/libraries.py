"""The registry of game libraries. It loads their entries, and none of their games."""

import re
from contextlib import suppress
from copy import deepcopy
from functools import reduce
from importlib.metadata import PackageNotFoundError, version
from pkgutil import resolve_name

from selfplay_league.core.errors import BadInput
from selfplay_league.core.library import Defaults, Library
from selfplay_league.core.names import RANDOM_BOT, unknown
from selfplay_league.core.presets import PRESETS, Fields, overlaid

# Named, as a plugin's entry point is, since their packages stand in higher layers.
_ENTRIES = {
    "openspiel": "selfplay_league.games.openspiel.library:LIBRARY",
    "gymnasium": "selfplay_league.games.environments.libraries:GYMNASIUM",
    "pettingzoo": "selfplay_league.games.environments.libraries:PETTINGZOO",
    "mpe2": "selfplay_league.games.environments.libraries:MPE2",
    "nmmo": "selfplay_league.nmmo.library:LIBRARY",
    "pgx": "selfplay_league.games.pgx.library:LIBRARY",
    "pufferlib": "selfplay_league.games.environments.libraries:PUFFERLIB",
    "plugin": "selfplay_league.games.environments.libraries:PLUGIN",
}
LIBRARIES: dict[str, Library] = {name: resolve_name(entry) for name, entry in _ENTRIES.items()}

NETWORK_KINDS = {kind: library for library in LIBRARIES.values() for kind in library.networks}
MASKS = {name: library for library in LIBRARIES.values() for name in library.masks}
GAMES_WITH_TASKS = [
    game for each in LIBRARIES.values() if each.curricula for game in each.curricula.games
]
SOURCE_FORMS = {
    each.source_form.name: each.source_form for each in LIBRARIES.values() if each.source_form
}

# A setting's own default is what a league that was stored before it existed goes on with.
_NEW_LEAGUES: Fields = {"ppo": {"horizon": 16, "signalling_weight": 0.3, "wait_for_outcome": True}}

_TWINS = {game: twin for library in LIBRARIES.values() for game, twin in library.twins.items()}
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


def entry_of(game: str) -> Library:
    return LIBRARIES[library_of(game)]


def league_defaults(game: str, preset: object = None) -> Fields:
    """The settings in which a new league of this game differs from the usual ones."""
    layers = [
        *(row.settings for row in _defaults_of(game) if not row.presets),
        PRESETS.get(str(preset), {}),
        added_to_preset(game, preset),
    ]
    return deepcopy(reduce(overlaid, layers, _NEW_LEAGUES))


def first_defaults(game: str) -> Fields:
    """What `league_defaults` gave in release 0.1.0, without a preset."""
    layers = [row.settings for row in _defaults_of(game) if not (row.presets or row.is_newer)]
    return reduce(overlaid, layers, {})


def added_to_preset(game: str, preset: object) -> Fields:
    """The settings that this game has only under that preset."""
    layers = [row.settings for row in _defaults_of(game) if preset in row.presets]
    return reduce(overlaid, layers, {})


def _defaults_of(game: str) -> list[Defaults]:
    game = _TWINS.get(game, game)
    rows = [row for library in LIBRARIES.values() for row in library.defaults]
    return [row for row in rows if game.startswith(row.prefix)]


def is_bot_name(name: str) -> bool:
    """These names are kept for bots in every league, since uploads may precede its bots."""
    patterns = [RANDOM_BOT, *(library.bots for library in LIBRARIES.values() if library.bots)]
    return any(re.fullmatch(pattern, name) for pattern in patterns)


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
