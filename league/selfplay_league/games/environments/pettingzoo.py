"""PettingZoo's Parallel and AEC environments."""

import pkgutil
import re
import warnings
from collections.abc import Mapping
from importlib import import_module
from importlib.metadata import version
from typing import Any

from selfplay_league.errors import BadInput
from selfplay_league.games.adapter import Adapter
from selfplay_league.games.environments.adapter import EnvironmentAdapter
from selfplay_league.games.environments.driver import (
    RESET,
    STEP,
    Agent,
    Frame,
    by_agent,
    flagged,
    unpack,
)
from selfplay_league.games.spec import Options
from selfplay_league.names import unknown
from selfplay_league.settings import PlaySettings

_FAMILIES = {
    **{family: f"pettingzoo.{family}" for family in ("atari", "butterfly", "classic", "sisl")},
    "mpe2": "mpe2",
}


def open_adapter(name: str, options: Options, play: PlaySettings, _: object) -> Adapter:
    family, _, game = name.partition("/")
    if family not in _FAMILIES:
        hint = "; a name reads like 'pettingzoo:classic/rps_v2'" if not game else ""
        raise BadInput(unknown("PettingZoo family", family, _FAMILIES) + hint)
    package = import_module(_FAMILIES[family])
    games = [m.name for m in pkgutil.iter_modules(package.__path__) if re.search(r"_v\d+$", m.name)]
    if game not in games:
        raise BadInput(unknown(f"{family} game", game, games))
    try:
        with warnings.catch_warnings():
            # Its registry, which this warns of, is missing from releases that we also serve.
            warnings.simplefilter("ignore", DeprecationWarning)
            module = import_module(f"{package.__name__}.{game}")
    except ImportError as error:
        install = f"pip install 'pettingzoo[{family}]'"
        raise BadInput(f"{name} needs {error.name}; run `{install}`") from None

    def make() -> ParallelDriver | AecDriver:
        if hasattr(module, "parallel_env"):
            return ParallelDriver(module.parallel_env(**options))
        return AecDriver(module.env(**options))

    return EnvironmentAdapter(make, version(package.__name__.partition(".")[0]), play)


def _spaces(env: Any) -> Mapping[Agent, tuple[Any, Any]]:
    if not getattr(env, "possible_agents", None):
        raise BadInput("it needs `possible_agents`, a list of every agent that may ever play")
    return {a: (env.observation_space(a), env.action_space(a)) for a in env.possible_agents}


class ParallelDriver:
    turn_based = False

    def __init__(self, env: Any) -> None:
        self.env, self.spaces = env, _spaces(env)

    def reset(self, seed: int) -> Frame:
        observations, infos = unpack(self.env.reset(seed=seed), "reset", *RESET)
        return Frame(list(self.env.agents), by_agent(observations, "observations"), infos or {})

    def step(self, actions: Mapping[Agent, Any]) -> Frame:
        observations, rewards, terminations, truncations, infos = unpack(
            self.env.step(actions), "step", *STEP
        )
        terminated = flagged(terminations, "terminations")
        truncated = flagged(truncations, "truncations")
        ended = {*terminated, *truncated}
        return Frame(
            acting=[agent for agent in self.env.agents if agent not in ended],
            observations=by_agent(observations, "observations"),
            infos=infos or {},
            rewards=by_agent(rewards, "rewards"),
            terminated=terminated,
            truncated=truncated,
        )


class AecDriver:
    turn_based = True

    def __init__(self, env: Any) -> None:
        self.env, self.spaces = env, _spaces(env)

    def reset(self, seed: int) -> Frame:
        self.env.reset(seed=seed)
        return self._frame({})

    def step(self, actions: Mapping[Agent, Any]) -> Frame:
        [action] = actions.values()
        self.env.step(action)
        return self._frame(dict(self.env.rewards))

    def _frame(self, rewards: Mapping[Agent, Any]) -> Frame:
        env = self.env
        terminated = flagged(env.terminations, "terminations")
        truncated = flagged(env.truncations, "truncations")
        observations = {agent: env.observe(agent) for agent in truncated}
        infos = dict(env.infos)
        # An agent that has ended takes one more turn, with no action, to leave.
        for _ in range(len(terminated) + len(truncated)):
            if env.agents and env.agent_selection in (*terminated, *truncated):
                env.step(None)
        acting = [env.agent_selection] if env.agents else []
        if acting and acting[0] in (*terminated, *truncated):
            raise BadInput(f"{acting[0]!r} has ended, but step(None) did not remove it from agents")
        observations |= {agent: env.observe(agent) for agent in acting}
        infos |= env.infos
        return Frame(acting, observations, infos, rewards, terminated, truncated)
