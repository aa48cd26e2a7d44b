"""The built-in algorithms, a module each.

A module's name is its `training.algorithm`, and its `start(setup)` returns an `Algorithm`.
"""

import pkgutil

DEFAULT_ALGORITHM = "ppo"


def built_in_algorithms() -> list[str]:
    """Their names, found without importing them, so that the API loads no torch."""
    return [module.name for module in pkgutil.iter_modules(__path__)]
