"""Finding out, before any job, whether a league's settings suit its game and its plugin."""

from collections.abc import Callable, Iterable
from typing import Any

from selfplay_league.core import searching
from selfplay_league.core.architecture import Architecture
from selfplay_league.core.errors import BadInput
from selfplay_league.core.libraries import MASKS, entry_of
from selfplay_league.core.names import unknown
from selfplay_league.core.plugins import Plugin
from selfplay_league.core.settings import BUILT_IN_SAMPLERS, LeagueSettings
from selfplay_league.games.game import Game
from selfplay_league.play.referee import Referee
from selfplay_league.training.algorithms import built_in_algorithms


def check_settings(game: Game, settings: LeagueSettings) -> None:
    """Raise now what the first train job would."""
    Referee(game)
    game.adapter.check(game.spec)
    for name, learner in settings.learners.items():
        _check_learner(game, settings.of_learner(name), learner.role)
    _check_learner(game, settings, None)


def plugin_algorithm(plugin: Plugin, name: str | None) -> Callable[..., Any] | None:
    """None where a built-in one is meant.

    A plugin's name goes first, so that a new built-in algorithm changes no stored league.
    """
    if name is None or (name in built_in_algorithms() and name not in plugin.names("algorithm")):
        return None
    return plugin.find("algorithm", name)


def _check_learner(game: Game, settings: LeagueSettings, role_name: str | None) -> None:
    for name in settings.opponents.shares.keys() - set(BUILT_IN_SAMPLERS):
        game.plugin.find("sampler", name)
    _check_masks_suit(game, settings.network.masks)
    if settings.training.reward:
        game.plugin.find("reward", settings.training.reward)
    own_algorithm = plugin_algorithm(game.plugin, settings.training.algorithm)
    searching.check_learner(game.spec, settings, built_in=own_algorithm is None)
    roles = [game.spec.role(role_name)] if role_name else game.spec.roles
    for role in roles:
        architecture = Architecture.choose(game.spec, role, settings.network)
        if architecture.module or architecture.masks or architecture.family != "standard":
            from selfplay_league.networks.families import build_network  # torch is slow to import

            build_network(architecture, game.plugin)


def _check_masks_suit(game: Game, names: Iterable[str]) -> None:
    """A network knows no game, so it would take another library's mask, and rule nothing out."""
    built_in = entry_of(game.spec.name).masks
    known = {*built_in, *game.plugin.names("mask")}
    for name in names:
        if name in known:
            continue
        if name in MASKS:
            raise BadInput(f"the mask {name!r} is only for {MASKS[name].title}; leave it out")
        if built_in:
            raise BadInput(unknown("mask", name, known))
        game.plugin.find("mask", name)  # which says that only a plugin could have it
