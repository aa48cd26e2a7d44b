"""A plugin's own game, whose kind is told from the object that it returns."""

import inspect
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pkgutil import resolve_name
from typing import Any

from selfplay_league.core.batched_game import BatchedGame
from selfplay_league.core.errors import BadInput
from selfplay_league.core.faults import blamed
from selfplay_league.core.plugins import Plugin
from selfplay_league.core.settings import PlaySettings
from selfplay_league.core.spec import UNVERSIONED, Options
from selfplay_league.games.adapter import Adapter
from selfplay_league.games.batched.adapter import BatchedGameAdapter
from selfplay_league.games.environments import gymnasium, pettingzoo, rllib, tuples
from selfplay_league.games.environments.adapter import EnvironmentAdapter
from selfplay_league.games.environments.driver import Driver, close_env
from selfplay_league.games.environments.options import call_with_options
from selfplay_league.games.vector.adapter import VectorAdapter

_WIDTH = "num_envs"
_OPENSPIEL_ADAPTER = "selfplay_league.games.openspiel.plugin:PluginAdapter"
_PGX_ADAPTER = "selfplay_league.games.pgx.adapter:plugin_adapter"


def open_adapter(name: str, options: Options, play: PlaySettings, plugin: Plugin) -> Adapter:
    make = plugin.find("game", name)
    version = str(getattr(make, "version", UNVERSIONED))
    width = None if _WIDTH in options else inspect.signature(make).parameters.get(_WIDTH)

    def build() -> Any:
        if width and width.default is width.empty:
            return build_batch(2)
        return call_with_options(make, options)

    def build_batch(lanes: int) -> Any:
        return call_with_options(partial(make, num_envs=lanes) if width else make, options)

    with blamed("making the game", play.step_seconds):
        sample = build()
        try:
            classes = _classes(sample)
            if ("pyspiel", "Game") in classes:
                adapter: Adapter = resolve_name(_OPENSPIEL_ADAPTER)(sample, build, version, play)
                return adapter
            if ("pgx", "Env") in classes:
                describe: Callable[..., Adapter] = resolve_name(_PGX_ADAPTER)
                return describe(make, options, version)
            if isinstance(sample, BatchedGame):
                if not width:
                    raise BadInput(
                        "a BatchedGame must take `num_envs`, and the league's options must leave "
                        "that to each job; `training.copies` is how many a train job asks for"
                    )
                return BatchedGameAdapter(sample, build_batch, version, play)
            # A batch of one plays as a single game, and stored leagues have its spaces so.
            if ("gymnasium", "VectorEnv") in classes and sample.num_envs > 1:
                return VectorAdapter(sample, build_batch, bool(width), version, play)
            drive = _driver_for(sample)
        finally:
            close_env(sample)
    return EnvironmentAdapter(lambda: drive(build()), version, play)


def _classes(env: Any) -> set[tuple[str, str]]:
    """By package and name, so that no library is imported for a game that does not use it."""
    return {(cls.__module__.partition(".")[0], cls.__name__) for cls in type(env).__mro__}


def _driver_for(env: Any) -> Callable[[Any], Driver]:
    classes = _classes(env)
    if any(package == "pufferlib" and name.endswith("PufferEnv") for package, name in classes):
        drive: Callable[[Any], Driver] = import_module(f"{__package__}.pufferlib").drive
        return drive
    if ("pettingzoo", "AECEnv") in classes:
        return pettingzoo.AecDriver
    if ("pettingzoo", "ParallelEnv") in classes:
        return pettingzoo.ParallelDriver
    if classes & {("stable_baselines3", "VecEnv"), ("gym", "VectorEnv")} and env.num_envs > 1:
        raise BadInput(
            f"it returned a {type(env).__name__}, a batch of games in another form than "
            "Gymnasium's; return one of its games, or a `gymnasium.vector.VectorEnv`"
        )
    if rllib.is_multi_agent(env):
        return rllib.RllibDriver
    if tuples.is_tuple_of_agents(env):
        return tuples.TupleDriver
    if ("gym", "Env") in classes:
        return gymnasium.gym_driver(env)
    if all(hasattr(env, name) for name in ("observation_space", "action_space", "reset", "step")):
        per_agent = callable(env.observation_space)
        return pettingzoo.ParallelDriver if per_agent else gymnasium.SingleDriver
    raise BadInput(
        f"it returned {env!r:.60}, which is no Gymnasium, gym, PettingZoo, pufferlib or "
        "RLlib-style environment, and no `pyspiel.Game`, `pgx.Env` or `BatchedGame`"
    )
