"""Multi-agent environments in RLlib's manner, old or new. Ray itself is not needed."""

import inspect
from collections.abc import Mapping
from typing import Any

from selfplay_league.core.errors import BadInput
from selfplay_league.games.environments.driver import (
    STEP,
    Agent,
    Departures,
    Frame,
    by_agent,
    flagged,
    unpack,
)
from selfplay_league.games.environments.spaces import kind_of

_ALL = "__all__"


def is_multi_agent(env: Any) -> bool:
    """This may play a step of `env`."""
    if any(cls.__name__ == "MultiAgentEnv" for cls in type(env).__mro__):
        return True
    if isinstance(getattr(env, "observation_spaces", None), Mapping):
        return True
    if hasattr(env, "get_observation_space") and getattr(env, "observation_space", None) is None:
        return True
    observation_spaces = _members(getattr(env, "observation_space", None))
    action_spaces = _members(getattr(env, "action_space", None))
    if not observation_spaces or set(observation_spaces) != set(action_spaces):
        return False
    # One agent may have Dict spaces with the same keys too, but it has only one reward.
    first = RllibDriver(env).reset(0)
    actions = {agent: action_spaces[agent].sample() for agent in first.acting}
    return isinstance(env.step(actions)[1], Mapping)


def _members(space: Any) -> Mapping[Agent, Any]:
    members = space.spaces if kind_of(space) == "Dict" else space
    return members if isinstance(members, Mapping) else {}


def _declared_space(env: Any, name: str) -> Any:
    """Under the plural name, which is by agent, or else the singular."""
    return getattr(env, f"{name}s", None) or getattr(env, name, None)


def _space_of(env: Any, name: str, agent: Agent) -> Any:
    """RLlib asks `get_observation_space(agent)`, which by default looks in the attributes."""
    method = getattr(env, f"get_{name}", None)
    space = method(agent) if method and inspect.signature(method).parameters else None
    if space is None:
        declared = _declared_space(env, name)
        space = declared(agent) if callable(declared) else _members(declared).get(agent, declared)
    if space is None:
        raise BadInput(
            f"{agent!r} has no {name}; set `{name}s` to a dict by agent, "
            f"or define `get_{name}(agent)`"
        )
    return space


def _agents(env: Any) -> list[Agent]:
    lists = (getattr(env, name, None) for name in ("possible_agents", "_agent_ids", "agents"))
    named = next(filter(None, lists), None) or _members(_declared_space(env, "observation_space"))
    if not named and hasattr(env, "get_agent_ids"):
        named = env.get_agent_ids()
    if not named:
        raise BadInput("it needs `possible_agents`, or spaces that are Dicts keyed by agent")
    return sorted(named) if isinstance(named, set) else list(named)


class RllibDriver:
    """Whoever is given an observation, and has not ended, acts."""

    def __init__(self, env: Any) -> None:
        self.env = env
        self.spaces: Mapping[Agent, tuple[Any, Any]] = {
            agent: (
                _space_of(env, "observation_space", agent),
                _space_of(env, "action_space", agent),
            )
            for agent in _agents(env)
        }
        self._takes_seed = "seed" in inspect.signature(env.reset).parameters

    def reset(self, seed: int) -> Frame:
        if not self._takes_seed and callable(getattr(self.env, "seed", None)):
            self.env.seed(seed)
        returned = self.env.reset(seed=seed) if self._takes_seed else self.env.reset()
        observations, infos = returned if isinstance(returned, tuple) else (returned, {})
        self._departures = Departures()
        self._out = set[Agent]()
        return Frame(
            list(by_agent(observations, "observations")),
            observations,
            by_agent(infos or {}, "infos"),
        )

    def step(self, actions: Mapping[Agent, Any]) -> Frame:
        rewards: dict[Agent, Any] = {}
        terminated: set[Agent] = set()
        truncated: set[Agent] = set()
        while True:
            returned = self.env.step(actions)
            if isinstance(returned, tuple) and len(returned) == 4:
                returned = (*returned[:3], {}, returned[3])
            observations, paid, terminations, truncations, infos = unpack(returned, "step", *STEP)
            for agent, reward in by_agent(paid, "rewards").items():
                rewards[agent] = rewards[agent] + reward if agent in rewards else reward
            terminated.update(flagged(terminations, "dones"))
            truncated.update(flagged(truncations, "truncations"))
            ended = terminated | truncated
            if _ALL in terminated:
                terminated.update(self.spaces.keys() - ended)
            elif _ALL in truncated:
                truncated.update(self.spaces.keys() - ended)
            ended = terminated | truncated
            acting = self._departures.acting(by_agent(observations, "observations"), ended)
            self._out = (self._out | ended) - set(acting)
            if acting or self._out >= self.spaces.keys():
                return Frame(
                    acting=acting,
                    observations=observations,
                    infos=by_agent(infos or {}, "infos"),
                    rewards=rewards,
                    terminated=terminated - {_ALL},
                    truncated=truncated - {_ALL},
                )
            actions = {}  # time passes with nobody to move
