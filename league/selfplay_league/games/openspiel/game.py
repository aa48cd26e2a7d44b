"""Loading an OpenSpiel game and describing it."""

from collections.abc import Collection
from importlib.metadata import version
from typing import Any

import pyspiel

from selfplay_league.errors import BadInput
from selfplay_league.games.openspiel import leaves as encodings
from selfplay_league.games.openspiel.arena import OpenSpielArena
from selfplay_league.games.spec import GameSpec, Options, RoleSpec
from selfplay_league.names import RANDOM_BOT, unknown

_Type = pyspiel.GameType


class OpenSpielGame:
    def __init__(self, name: str, options: Options) -> None:
        try:
            self._game = game = _load(name, options)
            self._readers = encodings.readers(game)
        except (pyspiel.SpielError, ValueError) as error:
            raise BadInput(f"openspiel:{name} cannot be loaded: {error}") from None
        kind, seats = game.get_type(), game.num_players()
        perfect = kind.information == _Type.Information.PERFECT_INFORMATION
        board_game = perfect and seats > 1 and kind.chance_mode == _Type.ChanceMode.DETERMINISTIC
        role = RoleSpec(
            name="player",
            seats=tuple(range(seats)),
            leaves={leaf: reader.shape for leaf, reader in self._readers.items()}
            | {encodings.SEAT: (seats,)},
            encoding=encodings.best(self._readers),
            actions=game.num_distinct_actions(),
            competitive=seats > 1 and kind.utility != _Type.Utility.IDENTICAL,
        )
        self.spec = GameSpec(
            name=f"openspiel:{name}",
            version=version("open_spiel"),
            roles=(role,),
            bots=(RANDOM_BOT, "mcts-100") if perfect else (RANDOM_BOT,),
            random_opening=min(8, game.max_game_length() // 5) if board_game else 0,
        )

    def arena(self, copies: int, leaves: Collection[str]) -> OpenSpielArena:
        return OpenSpielArena(self._game, self.spec, copies, leaves, self._readers)


def _load(name: str, options: Options) -> Any:
    kinds = {kind.short_name: kind for kind in pyspiel.registered_games()}
    if name not in kinds:
        raise BadInput(unknown("OpenSpiel game", name, kinds))
    kind = kinds[name]
    if kind.dynamics != _Type.Dynamics.SEQUENTIAL:
        raise BadInput(f"openspiel:{name} is not played in turns; only sequential games work")
    if not (kind.provides_observation_tensor or kind.provides_information_state_tensor):
        raise BadInput(f"openspiel:{name} gives no tensor for a network to read")

    defaults = kind.parameter_specification
    parameters = {key: _typed(name, key, value, defaults) for key, value in options.items()}
    if encodings.EGOCENTRIC_OPTION in defaults:
        parameters.setdefault(encodings.EGOCENTRIC_OPTION, True)
    return pyspiel.load_game(name, parameters)


def _typed(game: str, key: str, value: object, defaults: dict[str, Any]) -> object:
    """OpenSpiel takes no integer for a float, and does not say which option it refused."""
    if key not in defaults:
        raise BadInput(unknown(f"{game} option", key, defaults))
    wanted = type(defaults[key])
    if wanted is float and type(value) is int:
        return float(value)
    if defaults[key] is not None and type(value) is not wanted:
        raise BadInput(f"the option {key} takes a value like {defaults[key]!r}, not {value!r}")
    if type(value) is int and abs(value) >= 2**31:
        raise BadInput(f"the option {key} is too large: {value}")
    return value
