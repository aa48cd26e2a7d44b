"""Loading an OpenSpiel game and describing it."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import numpy as np
import pyspiel
from numpy.typing import NDArray

from selfplay_league.core.errors import BadInput
from selfplay_league.core.names import unknown
from selfplay_league.core.spec import Actions, GameSpec, Leaf, Options, Spaces
from selfplay_league.core.turns import Observation, Policy
from selfplay_league.games.adapter import Adapter, Wants
from selfplay_league.games.arena import Arena
from selfplay_league.games.openspiel import leaves as encodings
from selfplay_league.games.openspiel import mcts, seeding
from selfplay_league.games.openspiel.arena import OpenSpielArena
from selfplay_league.games.openspiel.lookahead import why_unsearchable
from selfplay_league.games.openspiel.presenter import OpenSpielPresenter
from selfplay_league.games.openspiel.translator import OpenSpielTranslator, mover_of
from selfplay_league.games.openspiel.tree import tree_of
from selfplay_league.games.presenter import Presenter
from selfplay_league.games.translator import Mover, Translator
from selfplay_league.games.tree import GameTree

_Type = pyspiel.GameType


def open_adapter(name: str, options: Options, *_: object) -> Adapter:
    try:
        game = _load(name, options)  # a plugin may have registered Python games too
        return OpenSpielAdapter(game, is_native=not encodings.is_python(game))
    except (pyspiel.SpielError, ValueError) as error:
        raise BadInput(f"openspiel:{name} cannot be loaded: {error}") from None


class OpenSpielAdapter(Adapter):
    spreads = False

    def __init__(self, game: Any, is_native: bool) -> None:
        """OpenSpiel's search is C++, and can crash the process on a game that is not native."""
        self._game = game
        self._is_native = is_native
        self._game_for_seed = seeding.game_for_seed(game)
        self.unseeded = seeding.why_unseeded(game)
        self._readers = encodings.readers(game)
        # The first is the best. An observation may forget the past (Leduc poker's merges 936
        # states into 516), so the information state goes before it.
        self._best = next(iter(self._readers))
        has_tensors = all(each.tensor.size for each in self._readers.values())
        if not (game.num_distinct_actions() and has_tensors):
            raise ValueError("with these options it has no actions, or nothing to observe")
        spaces = Spaces(
            leaves={name: Leaf(shape=each.tensor.shape) for name, each in self._readers.items()},
            encoding=(self._best,),
            actions=Actions(choices=(game.num_distinct_actions(),)),
        )
        kind = game.get_type()
        self.version = version("open_spiel")
        self.seats: Mapping[str, Spaces] = {
            f"player_{seat}": spaces for seat in range(game.num_players())
        }
        self.knows_seat = self._best == "egocentric"
        self.competitive: bool | None = kind.utility in (
            _Type.Utility.ZERO_SUM,
            _Type.Utility.CONSTANT_SUM,
        )
        self.why_unsearchable = why_unsearchable(kind)
        in_turns = kind.dynamics == _Type.Dynamics.SEQUENTIAL
        self.hides_nothing: bool = kind.information == _Type.Information.PERFECT_INFORMATION
        in_open_turns = in_turns and self.hides_nothing
        pays_at_end = kind.reward_model == _Type.RewardModel.TERMINAL  # as its search requires
        self._has_mcts = is_native and in_open_turns and pays_at_end
        self.bots: tuple[str, ...] = mcts.default_bots(game) if self._has_mcts else ()
        self.bots_help: str = (
            " (`mcts-N` takes 2 to 100000 simulations, in OpenSpiel's own games of turns that hide "
            "nothing and pay only at the end)"
        )
        has_chance = kind.chance_mode != _Type.ChanceMode.DETERMINISTIC
        if in_open_turns and not has_chance and len(self.seats) > 1:
            self.random_opening = min(8, game.max_game_length() // 5)

    def arena(self, spec: GameSpec, copies: int, wants: Wants) -> Arena:
        return OpenSpielArena(
            self._game, spec, copies, wants.leaves, self._readers, self._game_for_seed
        )

    def has_bot(self, name: str) -> bool:
        return self._has_mcts and mcts.NAME.fullmatch(name) is not None

    def bot(self, name: str, arena: Arena) -> Policy:
        assert isinstance(arena, OpenSpielArena)
        return mcts.MctsBot(self._game, arena.states, int(name.removeprefix("mcts-")))

    def presenter(self, arena: Arena, hides_nothing: bool) -> Presenter:
        assert isinstance(arena, OpenSpielArena)
        return OpenSpielPresenter(arena, self._game, hides_nothing)

    def tree(self) -> GameTree | None:
        return tree_of(self._game) if self._is_native else None

    def observation(self, seat: int, leaves: Observation, legal: NDArray[np.bool_]) -> Any:
        return leaves[self._best]

    def action(self, seat: int, action: Any) -> NDArray[np.float32]:
        return np.array([action], np.float32).reshape(1)

    def translator(self, seat: int, spaces: Spaces) -> Translator:
        return OpenSpielTranslator(spaces)

    def mover(self, observation: Any, seat: int) -> Mover | None:
        return mover_of(observation, seat)


def check_kind(subject: str, kind: Any) -> None:
    if kind.dynamics == _Type.Dynamics.MEAN_FIELD:
        raise BadInput(f"{subject} is a mean-field game, which has no seats to fill")
    if not (kind.provides_observation_tensor or kind.provides_information_state_tensor):
        raise BadInput(f"{subject} gives no tensor for a network to read")


def _load(name: str, options: Options) -> Any:
    kinds = {kind.short_name: kind for kind in pyspiel.registered_games()}
    if name not in kinds:
        raise BadInput(unknown("OpenSpiel game", name, kinds))
    kind = kinds[name]
    check_kind(f"openspiel:{name}", kind)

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
