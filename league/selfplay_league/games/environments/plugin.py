"""A plugin's own game, whose kind is told from the object that it returns."""

import inspect
from collections.abc import Callable
from importlib import import_module
from typing import Any

from selfplay_league.core.errors import BadInput
from selfplay_league.core.faults import blamed
from selfplay_league.core.plugins import Plugin
from selfplay_league.core.settings import PlaySettings
from selfplay_league.core.spec import UNVERSIONED, Options
from selfplay_league.games.adapter import Adapter
from selfplay_league.games.environments import gymnasium, pettingzoo, rllib
from selfplay_league.games.environments.adapter import EnvironmentAdapter
from selfplay_league.games.environments.driver import Driver, close_env


def open_adapter(name: str, options: Options, play: PlaySettings, plugin: Plugin) -> Adapter:
    make = plugin.find("game", name)
    # RLlib's games take all their options as one dict.
    as_one = next(iter(inspect.signature(make).parameters), None) in ("config", "env_config")

    def build() -> Any:
        return make(dict(options)) if as_one else make(**options)

    with blamed("making the game", play.step_seconds):
        sample = build()
        drive = _driver_for(sample)
        close_env(sample)
    version = str(getattr(make, "version", UNVERSIONED))
    return EnvironmentAdapter(lambda: drive(build()), version, play)


def _driver_for(env: Any) -> Callable[[Any], Driver]:
    """By its classes' names, so that no library is imported for a game that does not use it."""
    classes = {(cls.__module__.partition(".")[0], cls.__name__) for cls in type(env).__mro__}
    if any(package == "pufferlib" and name.endswith("PufferEnv") for package, name in classes):
        drive: Callable[[Any], Driver] = import_module(f"{__package__}.pufferlib").drive
        return drive
    if ("pettingzoo", "AECEnv") in classes:
        return pettingzoo.AecDriver
    if ("pettingzoo", "ParallelEnv") in classes:
        return pettingzoo.ParallelDriver
    if rllib.is_multi_agent(env):
        return rllib.RllibDriver
    if ("gym", "Env") in classes:
        return gymnasium.gym_driver(env)
    if all(hasattr(env, name) for name in ("observation_space", "action_space", "reset", "step")):
        per_agent = callable(env.observation_space)
        return pettingzoo.ParallelDriver if per_agent else gymnasium.SingleDriver
    raise BadInput(
        f"it returned {env!r:.60}, which is no Gymnasium, gym, PettingZoo, pufferlib or "
        "RLlib-style environment"
    )
