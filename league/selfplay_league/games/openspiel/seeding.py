"""Games that draw chance from a generator of their own, which a match's seed must reach too."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import pyspiel

GameForSeed = Callable[[int], Any]
Parameters = Mapping[str, Any]

_SAMPLED = pyspiel.GameType.ChanceMode.SAMPLED_STOCHASTIC
# A parameter is a C int, and `bridge_uncontested_bidding` adds one to it.
_SEEDS = 2**31 - 1


def game_for_seed(game: Any) -> GameForSeed | None:
    """What loads the game anew with its generator seeded. None if it has no such seed."""
    # A loaded wrapper's own type lists the parameters of the game inside it.
    kind = game.get_type()
    if not _is_written_in_python(game):
        kind = _kind_named(kind.short_name)
    parameters = game.get_parameters()
    if _seeded(kind, parameters, 0) == _seeded(kind, parameters, 1):
        return None
    if _is_written_in_python(game):
        # As OpenSpiel itself makes one, whether or not it has been registered.
        return lambda seed: type(game)(_seeded(kind, parameters, seed))
    return lambda seed: pyspiel.load_game(kind.short_name, _seeded(kind, parameters, seed))


def why_unseeded(game: Any) -> str | None:
    kind = game.get_type()
    if "add_noise" in (kind.short_name, *_wrapped_names(game.get_parameters())):
        return "add_noise draws each ending's noise when a job first reaches it, whatever the seed"
    if kind.chance_mode == _SAMPLED and game_for_seed(game) is None:
        return (
            "it samples its own chance, and has no `rng_seed` or `seed` parameter for the match's "
            "seed; give it one, or make its chance explicit"
        )
    return None


def _is_written_in_python(game: Any) -> bool:
    return not type(game).__module__.startswith("pyspiel")


def _seeded(kind: Any, parameters: Parameters, seed: int) -> dict[str, Any]:
    """A seed that the league's options give is added to the match's."""
    seeded = dict(parameters)
    for key, value in parameters.items():
        if _is_game(value):
            seeded[key] = _seeded(_kind_named(value["name"]), value, seed)
    seed_key = _seed_key(kind, parameters) if kind else None
    if seed_key:
        given = parameters.get(seed_key, kind.parameter_specification[seed_key])
        seeded[seed_key] = (given + seed) % _SEEDS
    return seeded


def _seed_key(kind: Any, parameters: Parameters) -> str | None:
    """Elsewhere a `seed` picks the game itself, such as `deep_sea`'s map, and must stay."""
    if kind.short_name == "hanabi":
        # Its cards are explicit chance, but who starts is not.
        return "seed" if parameters.get("random_start_player") else None
    if kind.chance_mode != _SAMPLED or kind.short_name == "add_noise":
        return None
    return next((key for key in ("rng_seed", "seed") if key in kind.parameter_specification), None)


def _wrapped_names(parameters: Parameters) -> list[str]:
    wrapped = filter(_is_game, parameters.values())
    return [name for game in wrapped for name in (game["name"], *_wrapped_names(game))]


def _is_game(value: object) -> bool:
    return isinstance(value, Mapping) and "name" in value


@cache
def _kind_named(name: str) -> Any:
    """None if no game can be loaded by that name."""
    return next((kind for kind in pyspiel.registered_games() if kind.short_name == name), None)
