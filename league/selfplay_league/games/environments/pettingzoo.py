"""PettingZoo's Parallel and AEC environments."""

import pkgutil
import re
import warnings
from collections.abc import Mapping
from importlib import import_module
from importlib.metadata import version
from typing import Any

from selfplay_league.core.errors import BadInput
from selfplay_league.core.faults import describe_error, missing_module
from selfplay_league.core.names import unknown
from selfplay_league.core.settings import PlaySettings
from selfplay_league.core.spec import Options
from selfplay_league.games.adapter import Adapter
from selfplay_league.games.environments.adapter import EnvironmentAdapter
from selfplay_league.games.environments.driver import (
    RESET,
    STEP,
    Agent,
    Departures,
    Frame,
    by_agent,
    flagged,
    unpack,
)

_FAMILIES = {
    **{family: f"pettingzoo.{family}" for family in ("atari", "butterfly", "classic", "sisl")},
    "mpe2": "mpe2",
}
_BOARD_GAMES = ("classic/chess", "classic/connect_four", "classic/go", "classic/tictactoe")
_DEAD_STEP = (
    "an agent that has ended is stepped once more, with None; "
    "`step` should then call `self._was_dead_step(action)` and return"
)


def open_adapter(name: str, options: Options, play: PlaySettings, _: object) -> Adapter:
    family, _, game = name.partition("/")
    if family not in _FAMILIES:
        hint = "; a name reads like 'pettingzoo:classic/rps_v2'" if not game else ""
        raise BadInput(unknown("PettingZoo family", family, _FAMILIES) + hint)
    package = import_module(_FAMILIES[family])
    modules = pkgutil.iter_modules(package.__path__)
    games = [each.name for each in modules if re.search(r"_v\d+$", each.name)]
    if game not in games:
        raise BadInput(unknown(f"{family} game", game, games))
    try:
        with warnings.catch_warnings():
            # Its registry, which this warns of, is missing from releases that we also serve.
            warnings.simplefilter("ignore", DeprecationWarning)
            module = import_module(f"{package.__name__}.{game}")
    except ImportError as error:
        missing = missing_module(error)
        if missing is None:
            raise BadInput(f"{name} cannot be imported: {describe_error(error)}") from None
        install = missing if family == "mpe2" else f"'pettingzoo[{family}]'"
        raise BadInput(f"{name} needs {missing}; run `pip install {install}`") from None

    def make() -> ParallelDriver | AecDriver:
        if hasattr(module, "parallel_env"):
            return ParallelDriver(module.parallel_env(**options))
        return AecDriver(module.env(**options))

    adapter = EnvironmentAdapter(make, version(package.__name__.partition(".")[0]), play)
    adapter.hides_nothing = name.rpartition("_v")[0] in _BOARD_GAMES
    return adapter


def _spaces(env: Any) -> Mapping[Agent, tuple[Any, Any]]:
    if not getattr(env, "possible_agents", None):
        raise BadInput("it needs `possible_agents`, a list of every agent that may ever play")
    return {
        agent: (env.observation_space(agent), env.action_space(agent))
        for agent in env.possible_agents
    }


class ParallelDriver:
    def __init__(self, env: Any) -> None:
        self.env = env
        self.spaces = _spaces(env)

    def reset(self, seed: int) -> Frame:
        self._departures = Departures()
        observations, infos = unpack(self.env.reset(seed=seed), "reset", *RESET)
        return Frame(
            list(self.env.agents),
            by_agent(observations, "observations"),
            by_agent(infos or {}, "infos"),
        )

    def step(self, actions: Mapping[Agent, Any]) -> Frame:
        observations, rewards, terminations, truncations, infos = unpack(
            self.env.step(actions), "step", *STEP
        )
        terminated = flagged(terminations, "terminations")
        truncated = flagged(truncations, "truncations")
        return Frame(
            acting=self._departures.acting(self.env.agents, [*terminated, *truncated]),
            observations=by_agent(observations, "observations"),
            infos=by_agent(infos or {}, "infos"),
            rewards=by_agent(rewards, "rewards"),
            terminated=terminated,
            truncated=truncated,
        )


class AecDriver:
    def __init__(self, env: Any) -> None:
        self.env = env
        self.spaces = _spaces(env)

    def reset(self, seed: int) -> Frame:
        self.env.reset(seed=seed)
        return self._frame({})

    def step(self, actions: Mapping[Agent, Any]) -> Frame:
        [action] = actions.values()
        before = dict(getattr(self.env, "_cumulative_rewards", {}))
        self.env.step(action)
        rewards = dict(self.env.rewards)
        for agent, total in getattr(self.env, "_cumulative_rewards", {}).items():
            if total not in (0, before.get(agent, 0)) and not rewards.get(agent):
                raise BadInput(
                    f"`last()` would pay {agent!r} {total}, but `rewards` has nothing for it; "
                    "clear `rewards` at the start of a step, not at its end"
                )
        return self._frame(rewards)

    def _frame(self, rewards: Mapping[Agent, Any]) -> Frame:
        env = self.env
        terminated = flagged(env.terminations, "terminations")
        truncated = flagged(env.truncations, "truncations")
        observations = {agent: env.observe(agent) for agent in (*terminated, *truncated)}
        infos = dict(env.infos)
        # An agent that has ended takes one more turn, with no action, to leave.
        for _ in range(len(terminated) + len(truncated)):
            if env.agents and env.agent_selection in (*terminated, *truncated):
                self._dismiss(env.agent_selection)
        acting = [env.agent_selection] if env.agents else []
        if acting and acting[0] in (*terminated, *truncated):
            raise BadInput(
                f"{acting[0]!r} has ended, but step(None) did not remove it from agents. "
                f"In PettingZoo {_DEAD_STEP}"
            )
        observations |= {agent: env.observe(agent) for agent in acting}
        infos |= env.infos
        return Frame(acting, observations, infos, rewards, terminated, truncated)

    def _dismiss(self, agent: Agent) -> None:
        try:
            self.env.step(None)
        except Exception as error:
            raise BadInput(
                f"{agent!r} has ended, and step(None) raised {describe_error(error)}. "
                f"In PettingZoo {_DEAD_STEP}"
            ) from error
