"""Starting the algorithm that a league names: a plugin's function, or a built-in module."""

from functools import partial
from importlib import import_module
from typing import Any

from selfplay_league.core.faults import blamed
from selfplay_league.play.plugin_numbers import named_numbers
from selfplay_league.training import algorithms
from selfplay_league.training.algorithm import Algorithm, AlgorithmSetup
from selfplay_league.training.checking import plugin_algorithm
from selfplay_league.training.on_policy import OnPolicy


def start_algorithm(setup: AlgorithmSetup) -> Algorithm:
    name = setup.settings.training.algorithm
    if function := plugin_algorithm(setup.game.plugin, name):
        return OnPolicy(setup, partial(_checked_update, function))
    module = import_module(f"{algorithms.__name__}.{name or algorithms.DEFAULT_ALGORITHM}")
    algorithm: Algorithm = module.start(setup)
    return algorithm


def _checked_update(function: Any, *arguments: object) -> dict[str, float]:
    with blamed(f"the algorithm {function.__name__!r}"):
        return named_numbers(function(*arguments) or {})
