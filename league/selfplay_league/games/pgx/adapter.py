"""Loading a Pgx game and describing it."""

import inspect
import json
import warnings
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pgx
from numpy.typing import NDArray

from selfplay_league.core.errors import BadInput
from selfplay_league.core.faults import describe_error
from selfplay_league.core.names import unknown
from selfplay_league.core.spec import Actions, GameSpec, Leaf, Options, Spaces
from selfplay_league.core.turns import Observation
from selfplay_league.games.adapter import Adapter, Wants
from selfplay_league.games.arena import Arena
from selfplay_league.games.environments.options import call_with_options
from selfplay_league.games.lookahead import HIDES_INFORMATION
from selfplay_league.games.pgx.arena import PgxArena
from selfplay_league.games.pgx.catalogue import GAMES
from selfplay_league.games.pgx.presenter import PgxPresenter
from selfplay_league.games.pgx.rules import LEAF, PgxRules
from selfplay_league.games.pgx.translator import PgxTranslator
from selfplay_league.games.presenter import Presenter
from selfplay_league.games.translator import Translator

# JAX warns of every fork. Ours read uploads or step other games, and never call into it.
warnings.filterwarnings("ignore", r"os\.fork\(\) was called", RuntimeWarning)

_GO_SIZES = {"go_9x9": 9, "go_19x19": 19}


def open_adapter(name: str, options: Options, *_: object) -> Adapter:
    if name == "bridge_bidding":
        raise BadInput(
            "pgx:bridge_bidding needs a table of solved deals, which Pgx does not ship; let a "
            "plugin's game return `pgx.bridge_bidding.BridgeBidding(PATH)`"
        )
    if name not in GAMES:
        raise BadInput(unknown("Pgx game", name, GAMES))
    rules, version = _compiled(name, json.dumps(options, sort_keys=True))
    return PgxAdapter(rules, name, version)


def plugin_adapter(make: Callable[..., Any], options: Options, version: str) -> Adapter:
    """Of a plugin's function that returns a `pgx.Env`."""
    return PgxAdapter(_compiled_plugin(make, json.dumps(options, sort_keys=True)), None, version)


@lru_cache(16)
def _compiled_plugin(make: Callable[..., Any], options: str) -> PgxRules:
    return PgxRules(call_with_options(make, json.loads(options)), stores_observation=True)


@lru_cache(16)
def _compiled(name: str, options: str) -> tuple[PgxRules, str]:
    """And the game's version. Kept, so that a worker's later jobs compile nothing."""
    make = type(pgx.make(name))
    arguments = json.loads(options)
    _check_options(name, arguments, inspect.signature(make).parameters)
    if name in _GO_SIZES:
        arguments.setdefault("size", _GO_SIZES[name])
    try:
        env = make(**arguments)
        return PgxRules(env, stores_observation=False), f"{pgx.__version__} {env.version}"
    except Exception as error:
        raise BadInput(f"pgx:{name} cannot be loaded: {describe_error(error):.300}") from None


def _check_options(
    name: str, options: Options, parameters: Mapping[str, inspect.Parameter]
) -> None:
    for key, value in options.items():
        if key not in parameters:
            raise BadInput(unknown(f"{name} option", key, parameters))
        default = parameters[key].default
        if isinstance(default, bool):
            wanted = "true or false"
            fits = isinstance(value, bool)
        elif isinstance(default, float):
            wanted = "a number"
            fits = type(value) in (int, float)
        else:
            wanted = "a whole number from 1 to 10,000"
            fits = type(value) is int and 1 <= value <= 10_000
        if not fits:
            raise BadInput(f"the option {key} takes {wanted}, not {value!r}")


class PgxAdapter(Adapter):
    spreads = False

    def __init__(self, rules: PgxRules, name: str | None, version: str) -> None:
        """`name` is the game's in the catalogue, or None for a plugin's."""
        self._rules = rules
        self._name = name
        self.version = version
        shown = rules.view_shapes.observation
        is_unit = shown.dtype.kind == "b" or (name is not None and shown.dtype.kind == "f")
        leaf = Leaf(
            shape=shown.shape,
            dtype=shown.dtype.name,
            kind="unit" if is_unit else "real",
            planes_last=len(shown.shape) == 3,
        )
        actions = Actions(choices=rules.view_shapes.legal.shape)
        spaces = Spaces(leaves={LEAF: leaf}, encoding=(LEAF,), actions=actions)
        self.seats: Mapping[str, Spaces] = {f"player_{seat}": spaces for seat in range(rules.seats)}
        if name is not None:
            traits = GAMES[name]
            self.competitive = True
            self.hides_nothing = not traits.hidden
            self.knows_seat = not traits.hidden
            self.random_opening = traits.opening
            self.why_unsearchable = HIDES_INFORMATION if traits.hidden else None

    def arena(self, spec: GameSpec, copies: int, wants: Wants) -> Arena:
        return PgxArena(self._rules, self._name, spec, copies)

    def presenter(self, arena: Arena, hides_nothing: bool) -> Presenter:
        assert isinstance(arena, PgxArena)
        return PgxPresenter(arena, self._name or "", hides_nothing)

    def observation(self, seat: int, leaves: Observation, legal: NDArray[np.bool_]) -> Any:
        return leaves[LEAF]

    def action(self, seat: int, action: Any) -> NDArray[np.float32]:
        return np.array([action], np.float32).reshape(1)

    def translator(self, seat: int, spaces: Spaces) -> Translator:
        return PgxTranslator(spaces, self._rules, self._name)
